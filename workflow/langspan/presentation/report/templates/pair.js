// Two responses to one problem, side by side.

let drawing = 0; // unpacking takes a moment, in which the reader may choose again
let reasoningOpen = false;

function prompt(text, heading) {
  return [element("h4", "", heading), element("div", "from-end", passage("prompt", null, [text]))];
}

function marks(side) {
  const mark = (good, label) => element("span", good ? "good" : "bad", `${good ? "✓" : "✗"} ${label}`);
  const remark = (label) => element("span", "inconclusive", label);
  const answer = "answer" in side ? `answer ${side.answer}` : side.correct ? "correct" : data.extracted ? "no answer" : "wrong";
  const shown = [
    "correct" in side && (data.graded ? remark(`grade ${Math.round(100 * side.correct)} of 100`) : mark(side.correct, answer)),
    "faithful" in side && mark(side.faithful, nameOf(side.answered)),
    "joint" in side && !data.graded && mark(side.joint, "joint"),
    side.thought && remark(`thought in ${nameOf(side.thought)}`),
    side.reasoning_closed === false && remark("reasoning never closed"),
    side.looping && remark("looping"),
    side.truncated && remark("truncated"),
    "seed" in side && byId("sample").length > 1 && remark(`seed ${side.seed}`),
  ];
  return element("div", "scores", ...shown.filter(Boolean));
}

function column(title, side, ownPrompt, asked) {
  const node = element("div", "", element("h3", "", title));
  if (!side) return element("div", "", ...node.children, element("p", "absent", "It has no response to this problem."));
  if (ownPrompt && side.prompt) node.append(...prompt(side.prompt, "Prompt as sent"));
  node.append(marks(side));
  if (side.doubts) node.append(element("p", "doubt", `This reading may be wrong: ${side.doubts.join("; ")}.`));
  const replied = side.response?.text.trim() || !side.reasoning;
  if (side.reasoning) {
    const { about, text } = marked(side.reasoning, "reasoning", asked, side.thought);
    text.tabIndex = 0; // it scrolls
    const summary = element("summary", "", `Read its ${grouped([...side.reasoning.text].length)} characters`);
    summary.addEventListener("click", () => (reasoningOpen = !summary.parentNode.open));
    const details = Object.assign(element("details", "", summary, text), { open: reasoningOpen || !replied });
    node.append(element("div", "part", element("h4", "", "Reasoning"), ...about, details));
  }
  if (!side.response) node.append(element("p", "absent", "The input has its scores, but not its text."));
  else if (!replied) node.append(element("p", "absent", "No reply follows the reasoning."));
  else {
    const { about, text } = marked(side.response, "response", asked, side.answered);
    node.append(element("div", "part", side.reasoning ? element("h4", "", "Reply") : "", ...about, text));
  }
  return node;
}

function pairParts({ id, language }, before, after, view) {
  const [first, last] = [before ?? after, after ?? before];
  const shared = first.prompt === last.prompt;
  const question = last.question ?? first.question;
  const where = view.language === POOLED ? ` in ${nameOf(language)}` : "";
  const top = [element("h3", "", `Problem ${id}${where}${"gold" in last ? `, gold answer ${last.gold}` : ""}`)];
  if (shared && last.prompt) top.push(...prompt(last.prompt, before && after ? "Prompt as sent to both" : "Prompt as sent"));
  if (question) {
    const heading = `The problem in ${nameOf(language)}; the prompt that was sent is not recorded, and may differ`;
    top.push(element("h4", "", heading), passage("question", language, [question]));
  } else if (!first.prompt && !last.prompt) {
    top.push(element("p", "absent", "The input does not have the problem's text. ", element("code", "", "langspan compare --questions"), " takes it from a corpus."));
  }
  const columns = [[view.baseline, before], [view.condition, after]].map(([title, side]) => column(title, side, !shared, language));
  return [...top, element("div", "sides", ...columns)];
}

async function drawPair(pair, view) {
  const holder = byId("pair");
  const turn = ++drawing;
  holder.ariaBusy = true;
  let parts = [];
  try {
    if (pair) parts = pairParts(pair, ...(await Promise.all([pair.before, pair.after].map(unpackedSide))), view);
  } catch (error) {
    parts = [element("p", "notice", `The responses could not be unpacked (${error.message}). That needs a browser of 2023 or later, and the whole file.`)];
  }
  if (turn !== drawing) return;
  holder.replaceChildren(...parts);
  for (const box of holder.querySelectorAll(".from-end")) {
    if (box.scrollHeight > box.clientHeight + 1) box.previousSibling.append(" (scroll up for its start)");
  }
  holder.ariaBusy = false;
}
