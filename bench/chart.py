"""Draws each row's ratio: BARS.json OUT.svg"""

import json
import sys
from pathlib import Path

from matplotlib import pyplot, rcParams

bars = json.loads(Path(sys.argv[1]).read_text())[::-1]
rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.size": 9})
figure, axes = pyplot.subplots(figsize=(9.5, 0.8 + 0.36 * len(bars)), layout="constrained")
places, ratios = range(len(bars)), [bar["ratio"] for bar in bars]
axes.barh(places, [ratio - 1 for ratio in ratios], left=1, height=0.6, color="#2b7bba")
for place, ratio in zip(places, ratios):
    axes.text(max(ratio, 1) * 1.05, place, f"{ratio:.2f}", va="center")
axes.set_yticks(places, [f"{bar['label']}\nagainst {bar['against'].replace('`', '')}" for bar in bars])
axes.set(xscale="log", xlim=(0.8, max(ratios) * 1.4), ylim=(-0.6, len(bars) - 0.4), xlabel="Times better")
ticks = [tick for tick in (1, 1.5, 2, 3, 5, 10, 20, 50) if tick < axes.get_xlim()[1]]
axes.set_xticks(ticks, map(str, ticks))
axes.minorticks_off()
axes.axvline(1, color="black", linewidth=0.8)
axes.spines[["top", "right", "left"]].set_visible(False)
figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
