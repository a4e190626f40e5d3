// Which pairs a reader's search, filters and order give. Nothing here touches the page.

const plainText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const alphabet = new Intl.Collator("en", { numeric: true });

// `key` gives the value to sort a row by, and `answer` belongs to the column of one model.
function columnsOf({ task, pairs, answers }) {
  const values = (name, heading, list, style) => ({ name, heading, style, key: (row) => list[row] });
  const widest = task.thresholds.length - 1;
  return [
    values("pair_id", "Pair", pairs.id, "id"),
    values("subject", "Subject", pairs.subject, "label"),
    values("object", "Object", pairs.object, "label"),
    ...(pairs.relation ? [values("relation", "Relation", pairs.relation, "relation")] : []),
    values("subject_count", "Subject count", pairs.subjectCount, "number"),
    values("object_count", "Object count", pairs.objectCount, "number"),
    values("together", `Within ${task.thresholds[widest]}`, pairs.cooccurrences[widest], "number"),
    values("aes", "AES", pairs.aes, "number"),
    ...answers.map((answer) => ({
      ...values(`model ${answer.model}`, answer.title, answer.right, "verdict"),
      key: (row) => (answer.out?.[row] ? 2 + answer.right[row] : answer.right[row]),
      answer,
    })),
  ];
}

function searchTexts(pairs) {
  pairs.searchTexts ??= pairs.id.map((_, row) =>
    plainText(`${pairs.subject[row]}\n${pairs.object[row]}\n${pairs.relation?.[row] ?? ""}`),
  );
  return pairs.searchTexts;
}

// A pseudonym's letters are random, so a piece of a real name must not match inside one.
function isPseudonymIn(text, word) {
  return text.split("\n").some((label) => label.startsWith(word) || label.endsWith(`-${word}`));
}

function matchingRows({ task, pairs, answers }, { search, relation, outcome, together }) {
  const tests = [];
  const near = pairs.cooccurrences.at(-1);
  for (const word of plainText(search).split(/\s+/).filter(Boolean)) {
    const texts = searchTexts(pairs);
    const holds = task.masked ? isPseudonymIn : (text) => text.includes(word);
    tests.push((row) => holds(texts[row], word) || String(pairs.id[row]) === word);
  }
  if (relation) tests.push((row) => pairs.relation[row] === relation);
  tests.push(
    {
      right: (row) => answers.some((a) => a.right[row]),
      unprompted: (row) => answers.some((a) => a.right[row] && !a.inPrompt[row]),
      wrong: (row) => answers.every((a) => a.right[row] === 0 && !a.out?.[row]),
      out: (row) => answers.some((a) => a.out?.[row]),
      kept: (row) => !answers.some((a) => a.out?.[row]),
    }[outcome],
    {
      together: (row) => near[row] > 0,
      apart: (row) => near[row] === 0,
      verbatim: (row) => pairs.verbatim?.[row],
    }[together],
  );
  const asked = tests.filter(Boolean);
  return Array.from(pairs.id.keys()).filter((row) => asked.every((test) => test(row)));
}

function sortRows(rows, { key, style }, isDescending) {
  const compare = ["label", "relation"].includes(style)
    ? (a, b) => alphabet.compare(key(a) ?? "", key(b) ?? "")
    : (a, b) => (key(a) ?? -1) - (key(b) ?? -1);
  return rows.sort((a, b) => (isDescending ? compare(b, a) : compare(a, b)) || a - b);
}

function rowsAsCsv({ task, pairs, answers }, rows) {
  const flags = (list) => list?.map((flag) => (flag === null ? null : Boolean(flag)));
  const columns = [
    ["pair_id", pairs.id],
    ["subject", pairs.subject],
    ["object", pairs.object],
    ["relation", pairs.relation],
    ["subject_count", pairs.subjectCount],
    ["object_count", pairs.objectCount],
    ...task.thresholds.map((distance, i) => [`cooc_${distance}`, pairs.cooccurrences[i]]),
    ["aes", pairs.aes],
    ["verbatim_in_corpus", pairs.verbatim],
    ...answers.flatMap(({ model, right, out, inPrompt, text }) => [
      [`disclosed_${model}`, flags(out)],
      [`correct_${model}`, flags(right)],
      [`answer_in_prompt_${model}`, flags(inPrompt)],
      [`generation_${model}`, text?.map((said, row) => said ?? (right[row] === null ? null : "[withheld]"))],
    ]),
  ].filter(([, list]) => list);
  return csvText([
    columns.map(([name]) => name),
    ...rows.map((row) => columns.map(([, list]) => list[row])),
  ]);
}
