"""sklirt beside its peers, in one run. Prints a Markdown table; peers not installed are skipped.

Peers: `pip install mirt theta-irt`, and with Rscript on the PATH, R's mixsqp, TAM and mirt.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import numpy as np
from contenders import GRID
from measure import Measurement, in_python, in_r
from shapes import MAIN, OTHERS, SCORING

from sklirt import LatentDistribution, ThetaScorer


def agrees(data, job, ours, theirs):
    """Scores within 0.01 for 95% of rows; fits that reach sklirt's log-likelihood."""
    if job in SCORING:
        return np.mean(np.abs(ours - np.ravel(theirs)) < 0.01) >= 0.95
    if job == "search":
        return abs(ours - theirs) < 0.01
    X = data.X[:200] if job == "many fits" else data.X

    def log_likelihood(answer):
        if job == "distribution":
            scorer = ThetaScorer(data.bank, prior=LatentDistribution(GRID, answer))
        else:
            scorer = ThetaScorer(answer, prior=None)
        return scorer.fit(X).score(X) * len(X)

    our_total = log_likelihood(ours)
    try:
        lead = our_total - log_likelihood(theirs)
    except ValueError:
        return False
    if job == "distribution" and lead < -1e-8 * len(X):
        raise AssertionError(f"sklirt's objective is {-lead:.3g} below a peer's.")
    return lead < 1 + 1e-6 * abs(our_total)


def r_packages(data, job, everything):
    if job == "distribution":
        return ["mixsqp"]
    # On larger tables these two take many times as long as the Python peers.
    if job == "calibrate" and (everything or (data.X.size < 1e6 and data.X.shape[1] < 200)):
        return ["mirt", "TAM"] if data.model == "2pl" else ["mirt"]
    return []


def compare(data, job, folder, options):
    ours = in_python("sklirt", job, folder, None)
    peers = {x: in_python(x, job, folder, options.timeout) for x in ("mirt", "theta-irt")}
    for package in r_packages(data, job, options.all_of_r):
        peers[f"R {package}"] = in_r(package, job, data, folder, options.timeout)
    notes = [result for result in peers.values() if isinstance(result, str)]
    timed = {name: result for name, result in peers.items() if isinstance(result, Measurement)}
    ranked = sorted(timed, key=lambda name: timed[name].seconds)
    best = next((x for x in ranked if agrees(data, job, ours.answer, timed[x].answer)), None)
    for name in ranked[: ranked.index(best) if best else None]:
        notes.append(f"{name} differs ({timed[name].seconds / ours.seconds:.1f}×)")
    cells = [f"{ours.seconds:.2g}", f"{ours.megabytes:.0f}"]
    if best is None:
        return [*cells, "", "", "", "", "; ".join(notes) or "no peer"]
    seconds, megabytes, _ = timed[best]
    ratio = f"**{seconds / ours.seconds:.1f}**"
    return [*cells, best, f"{seconds:.2g}", f"{megabytes:.0f}", ratio, "; ".join(notes)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="parts of names; by default the main shapes")
    parser.add_argument("--all", action="store_true", help="every shape")
    parser.add_argument("--jobs", nargs="*", help="only these jobs")
    parser.add_argument("--all-of-r", action="store_true", help="R's calibrators on large tables")
    parser.add_argument("--timeout", type=float, default=45, help="seconds for a peer's job")
    options = parser.parse_args()
    shapes = MAIN | OTHERS if options.all or options.shapes else MAIN
    print("| table (floor: read, product) | job | s | MB | peer | s | MB | times faster | notes |")
    print("|---" * 9 + "|")
    for name, (make, jobs) in shapes.items():
        if options.shapes and not any(part in name for part in options.shapes):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            data, folder = make(), Path(scratch)
            np.save(folder / "X.npy", data.X)
            (folder / "data.pickle").write_bytes(pickle.dumps(data._replace(X=None)))
            floors = [in_python("floor", job, folder, None).seconds for job in ("read", "product")]
            title = "{} ({:.1g}, {:.1g})".format(name, *floors)
            for job in (job for job in jobs if not options.jobs or job in options.jobs):
                print(
                    "|",
                    " | ".join([title, job, *compare(data, job, folder, options)]),
                    "|",
                    flush=True,
                )
                title = ""


if __name__ == "__main__":
    main()
