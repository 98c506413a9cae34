// Shows the prediction and the path of the form's row.

// Describe a step of the path. Its label alone would be false for a value that took it by default.
function describeStep({ fieldIndex, outcome }, cells, values) {
  const parameters = { name: data.fields[fieldIndex].name, value: cells[fieldIndex], label: outcome.label };
  const value = values[fieldIndex];
  if (value === null) return outcome.isMissingBranch ? outcome.label : formatText("missingStep", parameters);
  if (outcome.isTerminal) return formatText("terminalStep", parameters);
  return outcome.listedKeys?.includes(value) === false ? formatText("unlistedStep", parameters) : outcome.label;
}

function describeUnseenCategories(cells, values) {
  return data.fields.flatMap((field, index) =>
    values[index] !== null && field.knownKeys?.includes(values[index]) === false
      ? [formatText("unseenValue", { value: cells[index], name: field.name })]
      : []);
}

function scoreRow() {
  const cells = data.fields.map((_, index) => trimPadding(getElement(`field-${index}`).value));
  try {
    const values = data.fields.map((field, index) => parseCell(field, cells[index]));
    const path = findPath(values);
    const pathIds = [0, ...path.map((step) => step.outcome.nodeId)];
    const node = data.nodes[pathIds.at(-1)];
    return {
      answer: `${data.target} = ${node.prediction}`,
      support: node.size,
      notices: describeUnseenCategories(cells, values),
      steps: path.map((step) => describeStep(step, cells, values)),
      pathIds,
    };
  } catch (error) {
    if (!(error instanceof CellError)) throw error;
    return { answer: error.message };
  }
}

function renderResult({ answer, support = "", notices = [], steps = [], pathIds = [] }) {
  Object.assign(getElement("answer"), { textContent: answer, className: pathIds.length ? "" : "invalid" });
  getElement("support").textContent = support;
  getElement("notices").replaceChildren(...notices.map((notice) => createElement("p", "callout", notice)));
  getElement("path").replaceChildren(...steps.map((step) => createElement("li", "", step)));
  state.pathIds = new Set(pathIds);
  for (const nodeId of pathIds.slice(0, -1)) state.expandedIds.add(nodeId);
  // On a narrow page the tree is above the form, which must not move when the tree grows.
  const getFormTop = () => getElement("row").getBoundingClientRect().top;
  const formTop = getFormTop();
  renderTree();
  scrollBy(0, getFormTop() - formTop);
}

getElement("row").addEventListener("submit", (event) => {
  event.preventDefault();
  renderResult(scoreRow());
  const isBesideTree = getComputedStyle(document.querySelector("aside")).position === "sticky";
  const target = isBesideTree ? findNodeElement([...state.pathIds].at(-1)) : getElement("result");
  for (const element of [target, getElement("answer")]) element?.scrollIntoView({ block: "nearest" });
});

getElement("row").addEventListener("input", () => {
  if (getElement("answer").textContent) renderResult(scoreRow());
});
