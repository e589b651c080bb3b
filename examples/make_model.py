"""Writes the examples' model.json, and their data.csv of held-out rows, to the current directory.

The data are the diabetes measurements of Efron, Hastie, Johnstone and Tibshirani ("Least Angle
Regression", Annals of Statistics, 2004), which scikit-learn ships. The model predicts disease
progression after a year from four of them.
"""

import numpy as np
from sklearn.datasets import load_diabetes

import qkan_cirq

FEATURES = ["bmi", "bp", "s3", "s5"]
HELD_OUT_ROW_COUNT = 12

diabetes = load_diabetes(scaled=False)
columns = [diabetes.feature_names.index(name) for name in FEATURES]
table = np.column_stack([diabetes.data[:, columns], diabetes.target])
held_out, training = np.split(table, [HELD_OUT_ROW_COUNT])

model = qkan_cirq.Architecture(hidden=4, degree=5, features=FEATURES)
result = qkan_cirq.train(model, training[:, :-1], training[:, -1], shots=1000, seed=0)
qkan_cirq.save_model(result.network, "model.json")

header = ",".join([*FEATURES, "progression"])
np.savetxt("data.csv", held_out, fmt="%g", delimiter=",", header=header, comments="")
