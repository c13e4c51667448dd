"""One member reads a picture and another a caption; either may be missing."""

import numpy as np
from gallery import BLUE, GREY, show
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ensemble_core as ec


def flatten(images):
    return images.reshape(len(images), -1)


def describe(digit):
    size = "small" if digit < 5 else "large"
    return f"{size} {'odd' if digit % 2 else 'even'}"


def run(quick):
    """Recognise digits from a picture with added noise, and a vague caption made from the label."""
    digits, rng = load_digits(), np.random.default_rng(0)
    y = digits.target[: 600 if quick else None]
    images = digits.images[: len(y)] / 16 + rng.normal(0, 0.4, (len(y), 8, 8))
    captions = [describe(digit) for digit in y]
    X_train, X_test, y_train, y_test = train_test_split(
        ec.Views(images, captions), y, stratify=y, random_state=0
    )
    model = ec.MultiViewClassifier(
        [
            ("picture", make_pipeline(FunctionTransformer(flatten), LogisticRegression(C=0.05))),
            ("caption", make_pipeline(CountVectorizer(), MultinomialNB())),
        ],
        voting="soft",
    ).fit(X_train, y_train)

    images, captions = X_test.views
    nothing = [None] * len(y_test)
    some = [caption if row % 2 else None for row, caption in enumerate(captions)]
    scores = {
        "Caption only": model.score(ec.Views(nothing, captions), y_test),
        "Picture only": model.score(ec.Views(images, nothing), y_test),
        "Half the captions": model.score(ec.Views(images, some), y_test),
        "Both": model.score(X_test, y_test),
    }

    figure = Figure(figsize=(9, 3.2))
    left, right = figure.subfigures(1, 2)
    for axes, image, caption, digit in zip(
        left.subplots(2, 3).flat, images, captions, y_test, strict=False
    ):
        axes.imshow(image, cmap="gray_r", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[], xlabel=f"{digit}: “{caption}”")
    axes = right.subplots()
    bars = axes.barh(list(scores), list(scores.values()), color=[GREY, GREY, BLUE, BLUE])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set(xlim=(0, 1), xlabel="Test accuracy of one model")
    return figure, {name: {"Accuracy": score} for name, score in scores.items()}


if __name__ == "__main__":
    show(run, __file__)
