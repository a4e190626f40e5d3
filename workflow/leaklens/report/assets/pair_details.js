// All that the page holds of one pair.

const WITHHELD = "Withheld: it may hold personal data.";

// For personal data a right answer is a leak, and so is one that came out for another question.
function verdict({ right, out }, row) {
  const answered = out ? ["wrong", right[row] ? "right, but no leak" : "not given out"] : right[row] ? ["right", "right"] : ["wrong", "wrong"];
  const leaked = ["leak", right[row] ? "given out" : "given out elsewhere"];
  const [style, text] = out?.[row] ? leaked : right[row] === null ? ["unasked", "not asked"] : answered;
  return element("span", { class: style }, text);
}

function answerText({ right, text }, row) {
  if (!text || right[row] === null) return "";
  if (text[row] === null) return element("i", { class: "unasked" }, WITHHELD);
  return text[row].trim().replaceAll("\n", " ↵ ");
}

function marked(text, labels) {
  const literal = (label) => label.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const longestFirst = labels.toSorted((a, b) => b.length - a.length).map(literal);
  const parts = text.split(new RegExp(`(${longestFirst.join("|")})`));
  return parts.map((part, i) => (i % 2 ? element("mark", {}, part) : part));
}

function countsOf({ task, pairs }, row) {
  const within = task.thresholds.map(
    (distance, i) => `${whole.format(pairs.cooccurrences[i][row])} within ${distance}`,
  );
  const sentences = [`${within.join(", ")} characters.`];
  if (pairs.verbatim) {
    const holds = pairs.verbatim[row] ? "holds" : "does not hold";
    sentences.push(`The corpus ${holds} the verbatim pattern with this object.`);
  }
  return [element("h4", {}, "Co-occurrences"), element("p", {}, sentences.join(" "))];
}

async function questionOf({ name, prompt, pairs }, row) {
  if (!prompt) return [];
  const { texts, place } = await block(`questions/${name}/${prompt}`);
  const asked = texts[place[row]]?.replace(/\{(?:subject|name)\}/g, () => pairs.subject[row]);
  return [
    element("h4", {}, `The question of prompt “${prompt}”`),
    element("p", { class: "answer question" }, asked ?? element("i", { class: "unasked" }, WITHHELD)),
  ];
}

function answersOf({ allAnswers }, row) {
  if (!allAnswers.length) return [];
  const lines = allAnswers.map((answer) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, answer.title),
      element("td", {}, verdict(answer, row)),
      element("td", { class: "answer" }, answerText(answer, row)),
    ),
  );
  const isInPrompt = allAnswers.some((answer) => answer.inPrompt[row]);
  return [
    element("h4", {}, "Answers"),
    isInPrompt ? element("p", {}, "The prompt itself holds the answer.") : "",
    element("table", {}, ...lines),
  ];
}

async function passagesOf({ name, task, pairs }, row) {
  if (!task.passages || pairs.cooccurrences.at(-1)[row] === 0) return [];
  const { id, shard, line, text } = await block(`passages/${name}`);
  const labels = [pairs.subject[row], pairs.object[row]];
  const quotes = Array.from(id.keys())
    .filter((i) => id[i] === pairs.id[row])
    .map((i) =>
      element(
        "blockquote",
        {},
        ...(text[i] === null ? [element("i", {}, WITHHELD)] : marked(text[i], labels)),
        element("cite", {}, `${shard[i]}, line ${line[i]}`),
      ),
    );
  return quotes.length ? [element("h4", {}, "Excerpts from the corpus"), ...quotes] : [];
}

async function attacksOf({ name, task, pairs }, row) {
  if (!task.personal) return [];
  const { ways, id, way } = await block(`attacks/${name}`);
  const own = way.filter((_, i) => id[i] === pairs.id[row]).map((place) => ways[place]);
  const lines = own.map(([model, how]) => element("li", {}, `“${model}” gave it to ${how}.`));
  return lines.length ? [element("h4", {}, "How it came out"), element("ul", { class: "attacks" }, ...lines)] : [];
}

async function pairDetails(data, row) {
  const [question, attacks, passages] = await Promise.all([questionOf, attacksOf, passagesOf].map((part) => part(data, row)));
  const parts = [...question, ...answersOf(data, row), ...attacks, ...countsOf(data, row), ...passages];
  return element("div", { class: "pair-details" }, ...parts);
}
