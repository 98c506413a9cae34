"""The colours of class bars and of leaves, with the legend that explains them."""

from bisect import bisect_left
from typing import NamedTuple

from treecli.i18n import translate
from treecli.rendering.formatting import COLOURS, format_number
from treecli.rendering.node_text import NodeFormatter
from treecli.tree.structure import Node, Tree

# These follow COLOURS for a tree of more classes. No two classes share a colour.
_MORE_COLOURS = (
    "#332288", "#b8e186", "#882255", "#44ddcc", "#7f4f00", "#ffaabb", "#115522", "#aa44ff",
    "#ee1133", "#bbbb00", "#222222", "#b3b3ff",
)  # fmt: skip
OTHER_COLOUR = "#e6e6e6"
_SCALE_COLOURS = {"classification": "#d55e00", "regression": "#0072b2"}
_NEUTRAL_COLOUR = "#555555"
# Black text is legible on every colour at up to the larger opacity.
_MIN_OPACITY, _MAX_OPACITY = 0.04, 0.55
_STOP_COUNT = 5


class LegendEntry(NamedTuple):
    colour: str
    label: str


def _blend_colour(colour: str, intensity: float) -> str:
    """Return a #rrggbb `colour` on white, palest at `intensity` 0 and darkest at 1."""
    opacity = _MIN_OPACITY + (_MAX_OPACITY - _MIN_OPACITY) * intensity
    channels = (round(255 - opacity * (255 - channel)) for channel in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def _interpolate_position(stops: list[float], value: float) -> float:
    """Return the position of `value` from 0 to 1, with the ascending `stops` evenly spaced."""
    if (index := bisect_left(stops, value)) in (0, len(stops)):
        return float(index > 0)
    low, high = stops[index - 1], stops[index]
    return (index - 1 + (value - low) / (high - low)) / (len(stops) - 1)


class Palette:
    """Shades a leaf by its value, by its fraction of the rarer of two classes, or else by the
    fraction of its own class, in that class's colour.
    """

    def __init__(self, tree: Tree, nodes: NodeFormatter) -> None:
        self._tree, self._nodes, counts = tree, nodes, tree.nodes[0].counts
        colours = COLOURS + _MORE_COLOURS
        ranked = sorted(nodes.classes, key=lambda name: -counts.get(name, 0))
        self._colours = dict(zip(nodes.sort_classes(ranked[: len(colours)]), colours, strict=False))
        self._rare_class = ranked[1] if len(ranked) == 2 and tree.has_counts else None
        self._stops = self._choose_stops()

    def _measure_leaf(self, leaf: Node) -> float:
        if leaf.value is not None:
            return leaf.value
        return leaf.counts.get(self._rare_class or leaf.class_name, 0) / (leaf.row_count or 1)

    def _choose_stops(self) -> list[float]:
        fractions = [index / (_STOP_COUNT - 1) for index in range(_STOP_COUNT)]
        if self._rare_class:
            largest = max(map(self._measure_leaf, self._tree.leaves)) or 1
            return [largest * fraction for fraction in fractions]
        if self._tree.classes:
            return fractions
        # With quantiles as the stops, one extreme leaf does not make all the others look alike.
        values = sorted(map(self._measure_leaf, self._tree.leaves))
        return sorted({values[round(fraction * (len(values) - 1))] for fraction in fractions})

    def _get_scale_colour(self, class_name: str | None) -> str:
        if self._rare_class or not self._tree.classes:
            return _SCALE_COLOURS[self._tree.task]
        return self._colours.get(class_name, OTHER_COLOUR) if class_name else _NEUTRAL_COLOUR

    def compute_fill(self, leaf: Node) -> str:
        """Return the background colour of a leaf."""
        intensity = _interpolate_position(self._stops, self._measure_leaf(leaf))
        if self._tree.classes and not self._tree.has_counts:
            intensity = 0.5
        return _blend_colour(self._get_scale_colour(leaf.class_name), intensity)

    def list_segments(self, node: Node) -> list[tuple[str, float]]:
        """Return the colour and the fraction of each part of a node's class bar."""
        fractions: dict[str, float] = {}
        counts, row_count = node.counts, node.row_count
        names = self._nodes.sort_classes(filter(counts.get, counts))
        for name in sorted(names, key=lambda name: name not in self._colours):
            colour = self._colours.get(name, OTHER_COLOUR)
            fractions[colour] = fractions.get(colour, 0) + counts[name] / row_count
        return list(fractions.items())

    def list_class_entries(self) -> list[LegendEntry]:
        """Return each colour of the bars, which a tree without counts does not have."""
        if not self._tree.has_counts:
            return []
        entries = [LegendEntry(colour, name) for name, colour in self._colours.items()]
        if len(entries) < len(self._tree.classes):
            entries.append(LegendEntry(OTHER_COLOUR, translate("other classes")))
        return entries

    def format_scale_title(self) -> str:
        if not self._tree.classes:
            return translate("Leaf shade: predicted value")
        if self._rare_class:
            name = self._nodes.format_class(self._rare_class)
            return translate("Leaf shade: fraction of {name}").format(name=name)
        return translate("Leaf shade: fraction of its class")

    def list_scale_entries(self) -> list[LegendEntry]:
        """Return the shade at each stop, or [] if the leaves are not shaded."""
        if self._tree.classes and not self._tree.has_counts:
            return []
        colour, percent_spec = (
            self._get_scale_colour(None),
            ".0%" if self._stops[-1] > 0.1 else ".1%",
        )
        return [
            LegendEntry(
                _blend_colour(colour, _interpolate_position(self._stops, stop)),
                format_number(stop, percent_spec)
                if self._tree.classes
                else self._nodes.format_value(stop),
            )
            for stop in self._stops
        ]
