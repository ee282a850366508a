// The languages within a text (see browser.py). Colour is never the only sign: another language is underlined, and
// each change of language has a tag. Tags are drawn by the style sheet, so that a copied text is the model's own.

const LOOKS = new Map([["en", 0], ["zh", 1]]); // models switch to these most; others take turns at looks 2 and 3
const STEPS = 100; // of a text's bar
const APART = { math: "mathematics", code: "code", name: "a name", mark: "a mark of reasoning", loop: "a loop", prose: "too little to identify" };

function legendOf(spans, nameIn, lookOf) {
  const keys = [...nameIn].map(([code, name]) => element("span", lookOf(code), name));
  if (spans.some(([, kind]) => kind === "loop")) keys.push(element("span", "loop", "loop"));
  return element("div", "legend", ...keys);
}

// The prose as one bar, which shows at a glance where its languages lie. A step goes to the language that is owed
// the most so far, so each has its true share of the bar however finely they alternate.
function stripOf(spans, lookOf) {
  const prose = spans.filter(([, kind, code]) => code || kind === "loop").map(([size, , code]) => [size, code ? lookOf(code) : "apart"]);
  const step = prose.reduce((sum, [size]) => sum + size, 0) / STEPS;
  const [owed, runs] = [new Map(), []];
  let filled = 0;
  for (let [size, look] of prose) {
    while (size > 1e-9) {
      const taken = Math.min(size, step - filled);
      owed.set(look, (owed.get(look) ?? 0) + taken);
      [size, filled] = [size - taken, filled + taken];
      if (filled < step - 1e-6) continue;
      const [most, amount] = [...owed].reduce((best, one) => (one[1] > best[1] ? one : best));
      owed.set(most, amount - step);
      if (runs.at(-1)?.look !== most) runs.push({ look: most, steps: 0 });
      runs.at(-1).steps += 1;
      filled = 0;
    }
  }
  const bar = element("div", "strip");
  for (const { look, steps } of runs) bar.appendChild(element("i", look)).style.flexGrow = steps;
  return Object.assign(bar, { title: "The prose from its start to its end", ariaHidden: true });
}

function jumpTo(node) {
  const button = element("button", "save jump", "Go to the first switch");
  button.addEventListener("click", () => {
    node.closest("details")?.setAttribute("open", "");
    node.tabIndex = -1;
    node.focus({ preventScroll: true });
    node.scrollIntoView({ block: "nearest" });
    scrollBy(0, node.getClientRects()[0].top - innerHeight / 2);
  });
  return button;
}

// Returns the text, and what stands above it. `language` is that of the whole.
function marked({ text, spans, names: found, unidentifiable }, className, asked, language) {
  const note = unidentifiable ? [element("p", "small", `Not marked by language: langspan cannot identify ${nameOf(asked)}.`)] : [];
  if (!spans) return { about: note, text: passage(className, language, [text]) };
  const nameIn = new Map(found);
  const others = [...nameIn.keys()].filter((code) => code !== asked && !LOOKS.has(code));
  const lookOf = (code) => (code === asked ? "asked" : `other look${LOOKS.get(code) ?? 2 + (others.indexOf(code) % 2)}`);
  const letters = [...text];
  let [start, last, first] = [0, asked, null];
  const nodes = spans.map(([size, kind, code]) => {
    const node = element("span", code ? lookOf(code) : kind === "loop" ? kind : "apart", letters.slice(start, (start += size)).join(""));
    node.title = code ? nameIn.get(code) : APART[kind];
    if (kind === "loop") node.dataset.tag = kind;
    if (code) node.lang = code;
    if (code && code !== last) {
      node.dataset.tag = first ? code : `first switch: ${nameIn.get(code)}`;
      if (!first) node.classList.add("first-switch");
      [last, first] = [code, first ?? node];
    }
    return node;
  });
  const legend = legendOf(spans, nameIn, lookOf);
  if (first) legend.append(jumpTo(first));
  return { about: [legend, stripOf(spans, lookOf)], text: passage(className, language, nodes) };
}
