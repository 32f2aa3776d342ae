"""T scores from a questionnaire's published parameters. Usage: questionnaire.py [items.csv]

The table has the layout in which PROMIS parameters are published. Those belong to their
publisher, so without a file this uses four made-up items.
"""

import io
import sys

import numpy as np
import pandas as pd

from sklirt import ItemBank, ThetaScorer

MADE_UP = """item_id,a,cb1,cb2,cb3,cb4
low,3.9,0.2,0.9,1.6,2.4
tired,2.7,-0.6,0.3,1.1,2.1
alone,3.2,0.0,0.7,1.4,2.3
stuck,4.1,0.5,1.0,1.8,2.6
"""
table = pd.read_csv(sys.argv[1] if sys.argv[1:] else io.StringIO(MADE_UP))
bank = ItemBank.from_frame(table, D=1, first_category=1)  # answers run from 1 to 5

answers = pd.DataFrame([[1, 1, 1, 1], [2, 3, 2, 1], [5, 9, 4, np.nan]], columns=bank.names[:4])
scorer = ThetaScorer(bank, missing_values=9).fit(answers)  # 9 is "prefer not to say"


def as_t_scores(scores):
    return pd.DataFrame({"T": 50 + 10 * scores["theta"], "SE": 10 * scores["theta_se"]}).round(1)


print(answers.join(as_t_scores(scorer.report(answers))), "\n")
print(as_t_scores(scorer.sum_score_table()))
