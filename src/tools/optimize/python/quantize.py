"""Does one job, which is JSON in the first argument, and writes the result into its folder."""

import json
import logging
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from blocks import block_product, block_tables
from calibration import calibrate
from convolutions import convolution_size, write_convolutions
from model_graph import Model
from recorded import runs_of
from rows import row_products
from sensitivity import most_sensitive, rank

Result = TypeVar("Result")

FIRST_OPSET_WITH_ROUNDING = 10


def kept(path: Path, find: Callable[[], Result]) -> Result:
    """What one recipe has learnt serves the next."""
    if not path.exists():
        path.write_bytes(pickle.dumps(find()))
    found: Result = pickle.loads(path.read_bytes())
    return found


def survey(source: Path, work: Path) -> dict[str, int]:
    model = Model(source)
    can_round = model.opset >= FIRST_OPSET_WITH_ROUNDING
    return {
        "products": sum(product.size for product in model.products()) if can_round else 0,
        "convolutions": convolution_size(model),
        "runs": len(runs_of(model, work)),
    }


def write(source: Path, target: Path, work: Path, index: int, recipe: dict[str, Any]) -> None:
    model = Model(source)
    runs = runs_of(model, work)
    if recipe["method"] == "convolutions":
        write_convolutions(source, target, runs, recipe.get("isCareful", False))
        return
    if recipe["method"] == "blocks":
        for product in model.products():
            block_product(model, product, recipe["bits"])
    else:
        stats = kept(work / f"{index}.stats", lambda: calibrate(source, runs))
        share = recipe.get("spared", 0)
        ranking = kept(work / f"{index}.ranks", lambda: rank(source, runs, stats)) if share else []
        row_products(model, stats, recipe.get("turns", False), most_sensitive(ranking, share))
    block_tables(model)
    model.save(target)


def main(job: dict[str, Any]) -> Any:
    work, source = Path(job["work"]), Path(job["source"])
    if "recipe" not in job:
        return survey(source, work)
    return write(source, Path(job["target"]), work, job["index"], job["recipe"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    given = json.loads(sys.argv[1])
    try:
        reply = {"value": main(given)}
    except Exception as error:
        reply = {"error": str(error).strip()[:500] or type(error).__name__}
    Path(given["work"], "reply.json").write_text(json.dumps(reply))
