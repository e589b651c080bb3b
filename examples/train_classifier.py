"""Trains a classifier under Willow's noise, and compares it with a linear model.

The data are R. A. Fisher's iris measurements (1936), which scikit-learn ships.
"""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from qkan_cirq import QKANClassifier

iris = load_iris()
species = iris.target_names[iris.target]
data, test_data, labels, test_labels = train_test_split(
    iris.data, species, stratify=species, random_state=0
)

quantum = QKANClassifier(steps=150, batch_size=16, device="willow", shots=1000, random_state=0)
for model in quantum, LogisticRegression(max_iter=1000):
    accuracy = model.fit(data, labels).score(test_data, test_labels)
    print(f"{type(model).__name__}: accuracy {accuracy:.1%}")
print(f"Training took {quantum.training_.cost.executions:,} executions.")
