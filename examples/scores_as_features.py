"""Scores as features beside other columns, against sum scores, on simulated adaptive forms.

Abler people were routed to a harder form, so their sum scores aren't comparable with the others'.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklirt import ItemBank, ThetaScorer

rng = np.random.default_rng(0)
names = [f"q{number}" for number in range(30)]
bank = ItemBank.logistic(rng.uniform(0.8, 2, 30), np.linspace(-2.5, 2.5, 30), names=names)
ability, hours = rng.normal(size=(2, 2000))
table = pd.DataFrame(bank.simulate(ability, rng), columns=names).assign(hours=hours)
strong = table[names[12:18]].sum(axis=1) > 3
table.loc[strong, names[:12]] = table.loc[~strong, names[18:]] = np.nan
grade = ability + 0.5 * hours + rng.normal(0, 0.5, 2000)

features = {
    "sum score": FunctionTransformer(lambda X: X.sum(axis=1).to_frame()),
    "θ, items learned in each fold": ThetaScorer(return_se=False),
}
for name, step in features.items():
    columns = make_column_transformer((step, names), remainder="passthrough")
    r2 = cross_val_score(make_pipeline(columns, LinearRegression()), table, grade).mean()
    print(f"R² {r2:.3f} from hours of study and {name}")
