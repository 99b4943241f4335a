"""Redraw Figures 3 to 5 of Beggs (2002), each over the numerical solution of equation (10).

python -m verify.beggs.figures FOLDER [--quick]
"""

import argparse
from pathlib import Path

from markovkit import learning, plots
from verify.beggs.printed import Printed

SEED = 1


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m verify.beggs.figures", description="Redraw Figures 3 to 5 of Beggs (2002)."
    )
    parser.add_argument("folder", type=Path, help="where to write the four PNG files")
    parser.add_argument("--quick", action="store_true", help="a hundredth of the periods")
    options = parser.parse_args(arguments)
    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    printed = Printed()
    figures = {
        "3": ("Figure 3", printed.figure_3),
        "4": ("Figure 4", printed.figure_4),
        "5": ("Figure 5, start read as a(0)", printed.figure_5.normalised()),
        "5-raw": ("Figure 5, start read as A(0)", printed.figure_5),
    }
    for name, (title, setting) in figures.items():
        game, players = setting.game, setting.learners()
        periods = setting.periods // (100 if options.quick else 1)
        # The raw start sends most runs to the boundary but not all, so it takes several to show.
        count = 4 if name == "5-raw" else 1
        runs = learning.play(game, *players, periods=periods, runs=count, seed=SEED, stride="log")
        path = folder / f"beggs-figure-{name}.png"
        figure = plots.plane(game, *players, runs=runs, title=f"{title}: {periods:,} periods")
        plots.save(figure, path)
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
