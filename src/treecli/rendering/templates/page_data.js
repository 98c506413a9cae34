// Expands the page's data, in which nodes and outcomes are arrays, as export/html.py writes them.

const data = JSON.parse(document.getElementById("data").textContent);

function expandOutcome([isTerminal, label, predicate, isMissingBranch, listedKeys], nodeId) {
  const [acceptsMissing, negated, keys, operator, threshold] = predicate;
  return {
    nodeId, isTerminal, label, isMissingBranch, listedKeys,
    predicate: { acceptsMissing, negated, keys, operator, threshold },
  };
}

data.nodes = data.nodes.map(([appearanceIndex, splitIndex, ...childIds], nodeId) => {
  const [fieldIndex, outcomes] = data.splits[splitIndex] ?? [null, []];
  // A terminal outcome follows the branches, and ends at the split itself.
  const expanded = outcomes.map((outcome, index) => expandOutcome(outcome, childIds[index] ?? nodeId));
  return { ...data.appearances[appearanceIndex], fieldIndex, outcomes: expanded };
});

// Return a translated sentence, with each {placeholder} replaced by its entry in `parameters`.
function formatText(templateName, parameters = {}) {
  return data.templates[templateName].replace(/\{(\w+)\}/g, (_, name) => parameters[name]);
}
