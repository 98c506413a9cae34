// Renders the tree as a flat list of its visible nodes. Users' text is only ever set as text.

const INITIAL_VISIBLE_NODE_COUNT = 60;
const MAX_INDENT_DEPTH = 24;
const getElement = (id) => document.getElementById(id);
const getBranches = (nodeId) => data.nodes[nodeId].outcomes.filter((outcome) => !outcome.isTerminal);
const state = {
  expandedIds: new Set(),
  pathIds: new Set(),
  selectedId: 0,
  hasDetails: false,
  isGainTableOpen: false,
  isPrinting: false,
};
const isExpanded = (nodeId) => state.isPrinting || state.expandedIds.has(nodeId);

Object.assign(data.nodes[0], { label: formatText("allRows"), depth: 0 });
data.nodes.forEach((node, parentId) => {
  for (const { nodeId, label } of getBranches(parentId)) {
    Object.assign(data.nodes[nodeId], { label, parentId, depth: node.depth + 1 });
  }
});

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function createBar(node) {
  const bar = createElement("span", "bar");
  Object.assign(bar, { role: "img", ariaLabel: node.description, title: node.description });
  for (const [colour, fraction] of node.segments) {
    Object.assign(bar.appendChild(createElement("span")).style, { width: `${100 * fraction}%`, background: colour });
  }
  return bar;
}

function createTable(rows) {
  const rowElements = rows.map((cells, rowIndex) =>
    createElement("tr", "", ...cells.map((cell) => createElement(rowIndex ? "td" : "th", "", cell))));
  return createElement("div", "scroll", createElement("table", "", ...rowElements));
}

function createGainTable({ description, ranking, chosen, branches }) {
  const summary = createElement("summary", "", formatText("gainTable"));
  const tables = [ranking, ...branches].map(createTable);
  // On a phone, the last column with its mark may be scrolled out of view.
  const chosenIndex = ranking.findLastIndex(([attribute]) => attribute === chosen);
  tables[0].querySelectorAll("tr")[chosenIndex]?.classList.add("chosen");
  const details = createElement("details", "", summary, createElement("p", "", description), ...tables);
  details.open = state.isGainTableOpen;
  summary.addEventListener("click", () => { state.isGainTableOpen = !details.open; });
  return details;
}

// The details are inside the node's element, so they are in view at any page width.
function createNodeDetails(nodeId) {
  const [node, gains] = [data.nodes[nodeId], data.gains[nodeId]];
  const title = formatText("nodeTitle", { node_id: nodeId, label: node.label });
  const section = Object.assign(createElement("section", "", createElement("h3", "", title)), { id: "gains" });
  if (node.description) section.append(createElement("p", "", node.description));
  if (!node.outcomes.length) {
    section.append(createElement("p", "", formatText("leafPrediction", node)));
  } else if (gains) {
    section.append(createGainTable(gains));
  } else if (node.description) {
    section.append(createElement("p", "quiet", formatText("noGainTable", { node_id: nodeId })));
  }
  return section;
}

function createNodeElement(nodeId) {
  const [node, isSelected] = [data.nodes[nodeId], nodeId === state.selectedId];
  const label = createElement("button", "label", node.label);
  label.dataset.id = nodeId;
  label.tabIndex = isSelected ? 0 : -1;
  if (isSelected && state.hasDetails) label.ariaCurrent = "true";
  const [text, sizes] = [createElement("div", "", label, " "), [node.size]];
  let toggle = createElement("span", "fold");
  if (node.outcomes.length) {
    const ariaExpanded = String(isExpanded(nodeId));
    toggle = createElement("button", "fold", isExpanded(nodeId) ? "▾" : "▸");
    Object.assign(toggle, { tabIndex: -1, ariaLabel: formatText(isExpanded(nodeId) ? "fold" : "unfold"), ariaExpanded });
    label.ariaExpanded = ariaExpanded;
    if (!isExpanded(nodeId)) sizes.push(data.leafCountLabels[data.leafCounts[nodeId]]);
  } else {
    const chip = createElement("span", "chip", node.prediction);
    chip.style.background = node.fill;
    text.append(createElement("span", "prediction", "→\xa0", chip), " ");
    sizes.push(node.totalFraction);
  }
  text.append(createElement("span", "quiet", sizes.filter(Boolean).join(" · ")));
  const line = createElement("div", "line", toggle, ...(node.segments.length ? [createBar(node)] : []), text);
  const element = createElement("div", state.pathIds.has(nodeId) ? "node taken" : "node", line);
  if (isSelected && state.hasDetails) element.append(createNodeDetails(nodeId));
  element.id = `node-${nodeId}`;
  element.dataset.node = nodeId;
  element.style.setProperty("--depth", Math.min(node.depth, MAX_INDENT_DEPTH));
  return element;
}

function createSubtreeElements(rootId) {
  const fragment = new DocumentFragment();
  for (const stack = [rootId]; stack.length; ) {
    const nodeId = stack.pop();
    fragment.append(createNodeElement(nodeId));
    if (isExpanded(nodeId)) for (const branch of getBranches(nodeId).reverse()) stack.push(branch.nodeId);
  }
  return fragment;
}

const findNodeElement = (nodeId) => getElement(`node-${nodeId}`);
const renderTree = () => getElement("tree").replaceChildren(createSubtreeElements(0));

function selectNode(nodeId, hasDetails = true) {
  const previousId = state.selectedId;
  Object.assign(state, { selectedId: nodeId, hasDetails });
  for (const changedId of [previousId, nodeId]) findNodeElement(changedId)?.replaceWith(createNodeElement(changedId));
  findNodeElement(nodeId).querySelector(".label").focus({ preventScroll: true });
  findNodeElement(nodeId).scrollIntoView({ block: "nearest" });
}

function setExpanded(nodeId, isNowExpanded) {
  const element = findNodeElement(nodeId);
  const isDescendant = (other) => other && data.nodes[other.dataset.node].depth > data.nodes[nodeId].depth;
  while (isDescendant(element.nextSibling)) element.nextSibling.remove();
  state.expandedIds[isNowExpanded ? "add" : "delete"](nodeId);
  element.replaceWith(createSubtreeElements(nodeId));
  selectNode(nodeId, state.hasDetails && state.selectedId === nodeId);
}

getElement("tree").addEventListener("click", ({ target }) => {
  if (!target.closest(".line")) return;
  const nodeId = Number(target.closest(".node").dataset.node);
  if (target.matches("button.fold")) setExpanded(nodeId, !isExpanded(nodeId));
  else selectNode(nodeId, !(state.hasDetails && state.selectedId === nodeId));
});

getElement("tree").addEventListener("keydown", (event) => {
  if (!event.target.closest(".line")) return;
  const nodeId = state.selectedId;
  const hasVisibleChildren = isExpanded(nodeId) && data.nodes[nodeId].outcomes.length;
  const selectElement = (element) => element && selectNode(Number(element.dataset.node));
  const selectNext = () => selectElement(findNodeElement(nodeId).nextSibling);
  const selectParent = () => selectElement(findNodeElement(data.nodes[nodeId].parentId));
  const handleKey = {
    ArrowDown: selectNext,
    ArrowUp: () => selectElement(findNodeElement(nodeId).previousSibling),
    ArrowRight: () => (hasVisibleChildren ? selectNext() : setExpanded(nodeId, true)),
    ArrowLeft: () => (hasVisibleChildren ? setExpanded(nodeId, false) : selectParent()),
    " ": () => setExpanded(nodeId, !hasVisibleChildren),
    Home: () => selectNode(0),
    End: () => selectElement(getElement("tree").lastChild),
  }[event.key];
  if (handleKey) {
    event.preventDefault();
    handleKey();
  }
});

function resetExpansion(nodeIds) {
  Object.assign(state, { expandedIds: new Set(nodeIds), selectedId: 0, hasDetails: false });
  renderTree();
}

getElement("unfold").addEventListener("click", () => resetExpansion(data.nodes.keys()));
getElement("fold").addEventListener("click", () => resetExpansion([0]));

// Select the node of a link such as #node-7, which may be folded and so have no element yet.
function revealLinkedNode(hash) {
  const nodeId = Number(/^#node-(\d+)$/.exec(hash)?.[1]);
  if (!data.nodes[nodeId]) return;
  for (let id = nodeId; id; id = data.nodes[id].parentId) state.expandedIds.add(data.nodes[id].parentId);
  renderTree();
  selectNode(nodeId);
}

getElement("rules").addEventListener("click", ({ target }) => revealLinkedNode(target.closest("a")?.hash));

getElement("class-filter")?.addEventListener("change", ({ target: { value } }) => {
  for (const rule of getElement("rules").children) rule.hidden = value !== "" && rule.dataset.class !== value;
});

function setPrinting(isPrinting) {
  if (state.isPrinting === isPrinting) return;
  state.isPrinting = isPrinting;
  renderTree();
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));

// Expand the tree breadth first, until INITIAL_VISIBLE_NODE_COUNT nodes are visible.
const visibleIds = [0];
let expandedCount = 0;
while (expandedCount < visibleIds.length && visibleIds.length < INITIAL_VISIBLE_NODE_COUNT) {
  for (const branch of getBranches(visibleIds[expandedCount++])) visibleIds.push(branch.nodeId);
}
resetExpansion(visibleIds.slice(0, expandedCount));
revealLinkedNode(location.hash);
