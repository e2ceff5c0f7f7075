"""Train the tests' model again: `python -m tests.frozen`. It needs no data.

Do so only when the tests need a model with new statistics or constants, and not when the shipped model is
retrained. Another processor gives other weights.
"""

from dataclasses import replace

from owleye import OwlEye, synthetic
from tests.frozen import FROZEN


def main():
    backgrounds = [synthetic.background(1500, features=kind, seed=100) for kind in synthetic.FEATURES]
    # Generated stand-ins for real sets, so that the model has every channel of the shipped one.
    real = [
        *(synthetic.generate(1500, features="table", seed=seed).graph for seed in range(101, 105)),
        *(synthetic.generate_log(1000, seed=seed).graph for seed in range(105, 109)),
    ]
    real = [replace(graph, name=f"cases {number}") for number, graph in enumerate(real, 1)]
    detector = OwlEye(width=32, patterns=32, steps=3000, planted_graphs=400)
    detector.fit(backgrounds, real=real).save(FROZEN)


if __name__ == "__main__":
    main()
