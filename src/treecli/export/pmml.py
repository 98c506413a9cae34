"""The tree as a PMML 4.4 TreeModel."""

import re
from collections.abc import Sequence
from itertools import count
lazy from xml.etree.ElementTree import Element, indent, tostring

from treecli.errors import ModelError
from treecli.export.decision_list import DecisionList, build_decision_list
from treecli.export.output_columns import (
    assign_output_names,
    compute_terminal_probabilities,
)
from treecli.export.pmml_fields import (
    InputFields,
    create_element,
    create_field,
    format_key,
    split_timestamp,
)
from treecli.export.predicates import build_category_keys, build_predicate
from treecli.model.document import Model
from treecli.schema import LEAF, PROBABILITY_PREFIX
from treecli.tree.conditions import Condition
from treecli.tree.structure import Node

_OPERATORS = {">": "greaterThan", ">=": "greaterOrEqual", "<": "lessThan", "<=": "lessOrEqual"}
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _compare_field(name: str, operator: str, **attributes: str) -> Element:
    return create_element("SimplePredicate", field=name, operator=operator, **attributes)


def _combine_predicates(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) > 1:
        return create_element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else create_element("True" if operator == "and" else "False")


class _NodeBuilder:
    """Builds the Node elements. A terminal node's `id` is its id in the model."""

    def __init__(self, model: Model) -> None:
        self._tree = model.tree
        self._category_keys = build_category_keys(model)
        self.fields = InputFields(model, self._category_keys)
        self._decision_list = build_decision_list(model.tree)
        self._probabilities = compute_terminal_probabilities(model.tree, self._decision_list)
        self._list_indices = count()

    def build_root(self) -> Element:
        # Derived fields are evaluated lazily. This tautology makes an invalid number or date an
        # error even if the row's path does not test it.
        names = (
            self.fields.value_names[attribute.name]
            for attribute in self._tree.tested_attributes
            if attribute.kind != "categorical"
        )
        tautologies = [
            _combine_predicates(
                "or", [_compare_field(name, "isMissing"), _compare_field(name, "isNotMissing")]
            )
            for name in names
        ]
        return self._build_node(self._decision_list, _combine_predicates("and", tautologies))

    def _build_node(self, decision_list: DecisionList, predicate: Element) -> Element:
        if not decision_list.rules:
            return self._build_terminal_node(decision_list.default, predicate)
        element = create_element("Node", predicate, id=f"list-{next(self._list_indices)}")
        for condition, nested_list in decision_list.rules:
            element.append(self._build_node(nested_list, self._convert_condition(condition)))
        element.append(self._build_terminal_node(decision_list.default, create_element("True")))
        return element

    def _build_terminal_node(self, node: Node, predicate: Element) -> Element:
        score = node.class_name or repr(node.value)
        element = create_element("Node", predicate, id=str(node.id), score=score)
        if self._tree.has_counts:
            element.set("recordCount", str(node.row_count))
            element.extend(
                create_element(
                    "ScoreDistribution",
                    value=class_name,
                    recordCount=str(node.counts.get(class_name, 0)),
                    probability=repr(probability),
                )
                for class_name, probability in zip(
                    self._tree.classes, self._probabilities.get(node.id, ()), strict=True
                )
                if probability or class_name in node.counts or class_name == node.class_name
            )
        return element

    def _convert_condition(self, condition: Condition) -> Element:
        predicate = build_predicate(condition, self._category_keys)
        name = self.fields.value_names[condition.attribute.name]
        terms = [_compare_field(name, "isMissing")] if predicate.accepts_missing else []
        if predicate.keys:
            operator, connective = ("notEqual", "and") if predicate.negated else ("equal", "or")
            tests = [
                _compare_field(name, operator, value=format_key(key)) for key in predicate.keys
            ]
            terms.append(_combine_predicates(connective, tests))
        elif isinstance(threshold := predicate.threshold, str):
            terms += self._compare_timestamp(
                condition.attribute.name, predicate.operator, threshold
            )
        elif threshold is not None:
            terms.append(
                _compare_field(name, _OPERATORS[predicate.operator], value=repr(threshold))
            )
        elif predicate.negated:
            terms.append(_compare_field(name, "isNotMissing"))
        return _combine_predicates("or", terms)

    def _compare_timestamp(self, attribute: str, operator: str, threshold: str) -> list[Element]:
        """Return the alternatives under which `attribute` is `<` or `>=` an ISO `threshold`."""
        name, (digits, fraction) = self.fields.value_names[attribute], split_timestamp(threshold)
        if not fraction:
            return [_compare_field(name, _OPERATORS[operator], value=digits)]
        fraction_name = self.fields.fraction_names[attribute]
        same_second = [
            _compare_field(name, "equal", value=digits),
            _compare_field(fraction_name, _OPERATORS[operator], value=f"0.{fraction}"),
        ]
        return [
            _compare_field(name, _OPERATORS[operator.removesuffix("=")], value=digits),
            _combine_predicates("and", same_second),
        ]


def _build_output(model: Model) -> Element:
    """Return the Output element: each class's probability if there are counts, and the leaf."""
    classes = model.tree.classes if model.tree.has_counts else ()
    *probability_names, leaf_name = assign_output_names(
        model, [*(PROBABILITY_PREFIX + class_name for class_name in classes), LEAF]
    )
    output = create_element("Output")
    for name, class_name in zip(probability_names, classes, strict=True):
        output.append(field := create_field("OutputField", name, "double"))
        field.attrib.update(feature="probability", value=class_name)
    output.append(field := create_field("OutputField", leaf_name, "string"))
    field.set("feature", "entityId")
    return output


def export_pmml(model: Model) -> str:
    tree, builder = model.tree, _NodeBuilder(model)
    classes = (create_element("Value", value=class_name) for class_name in tree.classes)
    target = create_field(
        "DataField", tree.target, "string" if tree.classes else "double", *classes
    )
    schema = [create_element("MiningField", name=tree.target, usageType="target")]
    schema += [
        create_element("MiningField", name=attribute.name) for attribute in tree.tested_attributes
    ]
    root = create_element(
        "PMML",
        create_element("Header", create_element("Application", name="treecli")),
        create_element("DataDictionary", target, *builder.fields.data_fields),
        create_element(
            "TreeModel",
            create_element("MiningSchema", *schema),
            _build_output(model),
            create_element("LocalTransformations", *builder.fields.derived_fields),
            builder.build_root(),
            functionName=tree.task,
            missingValueStrategy="none",
            splitCharacteristic="multiSplit",
        ),
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(root, " ")
    text = tostring(root, "unicode")
    if _INVALID_XML_CHARACTER.search(text):
        raise ModelError("xml_control_character")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
