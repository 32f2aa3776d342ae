"""Hanson's (1998) Figures 1 to 4, on a stand-in bank: the paper doesn't give its items."""

import matplotlib.pyplot as plt
from hanson_design import GRID, PRIOR_MEANS, discrete, estimator, stand_in_bank
from scipy import stats

from sklirt.plot import LatentDistributionDisplay

items = stand_in_bank(40)
normal, skewed = discrete(stats.norm()), discrete(stats.beta(4, 2, -3.5, 6.55))
STUDIES = {
    1: (normal, {"N(0, 1)": stats.norm(), "uniform": "uniform"}),
    2: (skewed, {"N(0, 1)": stats.norm(), "N(1, 1.5²)": stats.norm(1, 1.5)}),
}
for number, (population, prior_means) in STUDIES.items():
    X = items.simulate(population.sample(100, random_state=number), random_state=0)
    figure, axes = plt.subplots(2, 1, figsize=(7, 8), layout="constrained")
    for ax, (name, prior_mean) in zip(axes, prior_means.items(), strict=True):
        curves = {"Population": population}
        for size in (0, 25, 50, 100):
            model = estimator(prior_mean, size).set_params(items=items)
            if (number, name) == (1, "uniform"):  # the one case where the paper takes the mode
                model.set_params(update="mode")
            curves[f"Bayes {size}" if size else "ML"] = model.fit(X).distribution_
        LatentDistributionDisplay(curves).plot(ax).ax_.set_title(
            f"Figure {number}: prior means {name}"
        )
    figure.savefig(f"hanson_figure_{number}.png")

populations = {f"Population mean {mean}": discrete(stats.norm(mean)) for mean in (0, -0.5)}
priors = {f"{name} prior means": discrete(prior, GRID) for name, prior in PRIOR_MEANS.items()}
for number, curves in ((3, populations), (4, priors)):
    display = LatentDistributionDisplay(curves).plot()
    display.ax_.set_title(f"Figure {number}")
    display.figure_.savefig(f"hanson_figure_{number}.png")
print("Wrote hanson_figure_1.png to hanson_figure_4.png, from stand-in 3PL items.")
