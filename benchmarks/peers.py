"""Accuracy, size and training time against pykan and scikit-learn's MLP.

Every model gets the same rows and one thread, and times are CPU seconds. Ours runs with its
defaults, and without L-BFGS. The peers get standardized targets and scaled features. On a
table, each peer's penalty is selected on a validation split, and its time includes that selection.
A full run takes about nine minutes. Arguments select problems by name.

The tables are bundled with scikit-learn: iris (R. A. Fisher), wine (M. Forina et al.), breast
cancer (W. Wolberg, N. Street, O. Mangasarian), digits (E. Alpaydin, C. Kaynak) and diabetes
(B. Efron, T. Hastie, I. Johnstone, R. Tibshirani).
"""

import contextlib
import io
import sys
import time
import warnings

import kan
import numpy as np
import torch
from numpy import cos, exp, log, pi, sin, sqrt
from scipy.special import j0
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

import qkan_cirq
from benchmarks.harness import print_table

# Each has its feature count, the range of every feature, and the function.
FORMULAS = {
    "exp(sin(pi x) + y^2)": (2, (-1, 1), lambda x, y: exp(sin(pi * x) + y**2)),
    "x y": (2, (-1, 1), lambda x, y: x * y),
    "J0(10 x)": (1, (-1, 1), lambda x: j0(10 * x)),
    "sin(pi x) cos(pi y)": (2, (-1, 1), lambda x, y: sin(pi * x) * cos(pi * y)),
    "exp(-x^2 / 2 s^2) / s": (2, (1, 3), lambda x, s: exp(-(x**2) / (2 * s**2)) / s),
    "(u + v) / (1 + u v)": (2, (0, 0.9), lambda u, v: (u + v) / (1 + u * v)),
    "sqrt(x^2 + y^2 + z^2)": (3, (1, 5), lambda x, y, z: sqrt(x**2 + y**2 + z**2)),
    "n T log(b / a)": (4, (1, 5), lambda n, t, a, b: n * t * log(b / a)),
    "Friedman 1": (
        5,
        (0, 1),
        lambda a, b, c, d, e: 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
    ),
    "sin(pi x) + y^2, 7 unused": (9, (-1, 1), lambda x, y, *_: sin(pi * x) + y**2),
}
TABLES = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def generate_problems():
    """Yields a name, whether it is a table, whether to classify, and the split."""
    for name, (feature_count, bounds, function) in FORMULAS.items():
        data = np.random.default_rng(0).uniform(*bounds, (2000, feature_count))
        yield (
            name,
            False,
            False,
            train_test_split(data, function(*data.T), test_size=0.5, random_state=0),
        )
    for name in TABLES:
        data, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        strata = None if name == "diabetes" else targets
        split = train_test_split(data, targets, test_size=0.3, random_state=0, stratify=strata)
        yield name, True, strata is not None, split


def fit_pykan(data, targets, is_classifier, penalty):
    """Cubic splines and L-BFGS. Without a penalty, the grid is refined from 5 to 10 intervals."""
    scaler = MinMaxScaler((-1, 1)).fit(data)
    output_count = int(targets.max()) + 1 if is_classifier else 1
    inputs = torch.tensor(scaler.transform(data), dtype=torch.float32)
    labels = torch.tensor(targets) if is_classifier else torch.tensor(targets[:, None]).float()
    dataset = {"train_input": inputs, "train_label": labels}
    dataset |= {"test_input": inputs[:2], "test_label": labels[:2]}
    width = [data.shape[1], max(5, output_count), output_count]
    options = {"loss_fn": torch.nn.CrossEntropyLoss()} if is_classifier else {}
    model = kan.KAN(
        width, grid=3 if penalty else 5, k=3, seed=0, auto_save=False, symbolic_enabled=False
    )
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        if penalty:
            model.fit(dataset, steps=10, lamb=penalty, update_grid=False, **options)
        else:
            model.fit(dataset, steps=20, **options)
            model.save_act = True
            model(inputs)
            model = model.refine(10)
            model.auto_save = False
            model.fit(dataset, steps=20, **options)

    def predict(rows):
        outputs = model(torch.tensor(scaler.transform(rows), dtype=torch.float32)).detach()
        return (outputs.double().softmax(1) if is_classifier else outputs[:, 0]).numpy()

    return predict, sum(p.numel() for p in model.act_fun.parameters() if p.requires_grad)


def fit_mlp(data, targets, is_classifier, penalty):
    """L-BFGS, which scikit-learn recommends for small data sets, and smooth activations."""
    scaler = StandardScaler().fit(data)
    model = (MLPClassifier if is_classifier else MLPRegressor)(
        hidden_layer_sizes=(32,) if penalty else (16, 16),
        activation="tanh",
        solver="lbfgs",
        alpha=penalty,
        max_iter=200 if penalty else 2000,
        tol=1e-9,
        random_state=0,
    ).fit(scaler.transform(data), targets)
    predict = model.predict_proba if is_classifier else model.predict
    size = sum(array.size for array in (*model.coefs_, *model.intercepts_))
    return lambda rows: predict(scaler.transform(rows)), size


def fit_peer(fit, penalties, data, targets, is_classifier):
    """Returns a predictor and its parameter count, with the penalty that validates best."""
    mean, scale = (0, 1) if is_classifier else (targets.mean(), targets.std())
    scaled = targets if is_classifier else (targets - mean) / scale
    rows, validation_rows, values, expected = train_test_split(data, scaled, random_state=0)

    def compute_loss(penalty):
        outputs = fit(rows, values, is_classifier, penalty)[0](validation_rows)
        return log_loss(expected, outputs) if is_classifier else np.mean((outputs - expected) ** 2)

    penalty = min(penalties, key=compute_loss) if penalties else 0.0
    predict, size = fit(data, scaled, is_classifier, penalty)
    return (
        lambda rows: predict(rows).argmax(1) if is_classifier else predict(rows) * scale + mean,
        size,
    )


def wrap_network(network):
    def predict(rows):
        # By name, because pruning drops features.
        outputs = network.predict({f"x{index + 1}": column for index, column in enumerate(rows.T)})
        return np.array(network.classes(outputs), int) if network.labels else outputs[:, 0]

    return predict, sum(map(np.count_nonzero, network.coefficients))


def generate_models(data, targets, is_table, is_classifier):
    architecture = qkan_cirq.Architecture(task="classify" if is_classifier else "regress")
    network = qkan_cirq.train(architecture, data, targets, shots=0, seed=0).network
    yield "ours", wrap_network(network)
    pruned = qkan_cirq.prune(network, data, targets, seed=0).network
    yield "ours, pruned", wrap_network(pruned)
    settings = qkan_cirq.Settings(refine=False)
    adam = qkan_cirq.train(architecture, data, targets, settings=settings, shots=0, seed=0)
    yield "ours, Adam only", wrap_network(adam.network)
    yield "pykan", fit_peer(fit_pykan, (1e-3, 1e-2) * is_table, data, targets, is_classifier)
    yield "MLP", fit_peer(fit_mlp, (0.01, 1, 10, 30) * is_table, data, targets, is_classifier)


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    threadpool_limits(1)
    data = np.random.default_rng(0).uniform(size=(30, 1))
    list(generate_models(data, data[:, 0], True, False))  # Excludes lazy imports from the times.
    scores, sizes, times = [], [], []
    for name, is_table, is_classifier, (data, test_data, targets, expected) in generate_problems():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        for table in (scores, sizes, times):
            table.append({"problem": name})
        start = time.process_time()
        for model, (predict, size) in generate_models(data, targets, is_table, is_classifier):
            times[-1][model], sizes[-1][model] = time.process_time() - start, size
            predicted = predict(test_data)
            if is_classifier:
                scores[-1][model] = f"{np.mean(predicted == expected):.1%}"
            else:
                scores[-1][model] = float(
                    np.sqrt(np.mean((predicted - expected) ** 2)) / expected.std()
                )
            start = time.process_time()
    print_table("Test accuracy, or test RMS error over the target's standard deviation", scores)
    print_table("Nonzero parameters", sizes)
    print_table("Training time in CPU seconds; for pruning, the additional time", times)


if __name__ == "__main__":
    main()
