// The menus, which choose the maps and a pair of responses.

const MENUS = ["group", "condition", "language", "show", "problem", "sample"];
const POOLED = "pooled"; // stands for all languages
names.set(POOLED, "all languages");

// The kinds of pair (see kinds.py). Each is `about` the change, or the response before or after it.
const KINDS = new Map([
  ["all", { label: "all responses", offered: true }],
  ...(data?.kinds.change ?? []).map(([name, label, offered]) => [name, { label, offered, about: name.startsWith("either:") ? "both" : "change" }]),
  ...(data?.kinds.after ?? []).map(([name, label, offered]) => [name, { label, offered, about: "after" }]),
  ...(data?.kinds.after ?? []).map(([name, label, offered]) => [BEFORE + name, { label, offered, about: "before" }]),
]);
const switched = (part) => (place) =>
  ({
    at_start: `${part} starts in another language`,
    in_first_half: `${part} switches in its first half`,
    in_second_half: `${part} switches in its second half`,
    never: `${part} never switches`,
  })[place];
// The words for a kind that is a column and its value, such as "answered:en".
const CASES = new Map([
  ...Object.entries(VERBS).map(([column, verb]) => [column, (code) => `${verb} ${nameOf(code)}`]),
  ["reasoning_switch", switched("reasoning")],
  ["reply_switch", switched("reply")],
  ["thinking", (name) =>
    ({
      both_asked: "thought and answered as asked",
      only_thinking_asked: "only thought as asked",
      only_answer_asked: "only answered as asked",
      neither_asked: "neither thought nor answered as asked",
      never_closed: "reasoning never closed",
    })[name],
  ],
]);

function kindOf(show) {
  if (KINDS.has(show)) return KINDS.get(show);
  const [, before, column, value] = /^(before:)?(\w+):(.+)$/.exec(show ?? "") ?? [];
  const label = CASES.get(column)?.(value);
  return typeof label === "string" ? { label, about: before ? "before" : "after" } : null;
}

const count = (view, kind) => view.counts.get(kind) ?? 0;

// A choice of the menu "Show", with its `total` in a view, and the number for which it is `unknown`.
function filterOf(show, view) {
  const kind = kindOf(show);
  const among = count(view, { after: "response", before: `${BEFORE}response` }[kind?.about] ?? "all");
  const unknown = count(view, `${show}?`);
  return kind && { ...kind, total: count(view, show), unknown, recorded: !unknown || unknown < among };
}

// A group without gold answers, say, has no change in correctness.
const applies = (kind, view) => KINDS.get(kind)?.offered && (KINDS.get(kind).about !== "change" || filterOf(kind, view).recorded);
const tallied = ({ total, recorded }) => (recorded ? grouped(total) : "not recorded");
const whose = ({ label, about }, view) => (about === "before" ? `${view.baseline}: ${label}` : label);

// A condition's view in each language, and with several also one of them all.
function viewsOf(group, condition) {
  const views = data.views
    .filter((view) => view.group === group && view.condition === condition)
    .map((view) => ({
      ...view,
      counts: new Map(Object.entries(view.counts)),
      pairs: view.pairs.map(([id, sample, profile, before, after]) => (
        { key: id, id, language: view.language, sample: `${sample + 1}`, kinds: data.profiles[profile], before, after }
      )),
    }));
  if (views.length < 2) return views;
  const sum = (number) => views.reduce((total, view) => total + number(view), 0);
  const kinds = distinct(views.flatMap((view) => [...view.counts.keys()]));
  const counts = new Map(kinds.map((kind) => [kind, sum((view) => count(view, kind))]));
  const pairs = views.flatMap((view) => view.pairs).map((pair) => ({ ...pair, key: `${pair.language} ${pair.id}` }));
  return [...views, { ...views[0], language: POOLED, problems: sum((view) => view.problems), counts, pairs }];
}

const pairsOf = (view, show) => view.pairs.filter(({ kinds }) => kinds.includes(show));

// Fill a menu with [value, label, heading] options. Returns its value: the first of `wanted` that it has, or its first.
function offer(id, options, ...wanted) {
  const menu = byId(id);
  menu.replaceChildren();
  for (const [value, label, heading] of options) {
    if (heading && menu.lastChild?.label !== heading) menu.append(Object.assign(element("optgroup"), { label: heading }));
    (heading ? menu.lastChild : menu).append(new Option(label ?? value, value));
  }
  const kept = wanted.find((choice) => options.some(([value]) => value === choice));
  if (kept !== undefined) menu.value = kept;
  menu.parentNode.dataset.chosen = menu.selectedOptions[0]?.text ?? ""; // which a phone shows in full
  return menu.value;
}

function change({ kinds, before, after }) {
  if (!before || !after) return "one response only";
  const moves = ["gained", "lost", "returned", "left"].filter((kind) => kinds.includes(kind));
  return moves.map((kind) => KINDS.get(kind).label).join(", ") || "same scores";
}

function counts(view, filter, held) {
  const group = byId("group").length > 1 ? ` (${view.group})` : "";
  const sampled = count(view, "all") > view.problems ? ` in ${grouped(count(view, "all"))} pairs of samples` : "";
  const moves = ["gained", "by_drifting", "lost", "left", "returned"]
    .filter((kind) => applies(kind, view))
    .map((kind) => `${kind === "by_drifting" ? ", of which" : ";"} ${KINDS.get(kind).label}: ${grouped(count(view, kind))}`);
  const found = filter.total ? `this file holds ${grouped(held)} of ${grouped(filter.total)}` : "there are none";
  const partly = filter.unknown ? `; for ${grouped(filter.unknown)} it is not recorded` : "";
  return (
    `${view.condition} against ${view.baseline} in ${nameOf(view.language)}${group}. Problems: ${grouped(view.problems)}${sampled}${moves.join("")}. ` +
    `Showing ${whose(filter, view)}: ${filter.recorded ? found + partly : "not recorded in the input"}.`
  );
}

// Set the menus as near to `wanted` as the data allow. Returns what they then say, and what that chooses.
function setMenus(wanted) {
  const values = (views, key) => distinct(views.map((view) => view[key])).map((value) => [value]);
  const having = data.views.find((view) => view.condition === (wanted.condition ?? data.start));
  const groups = values(data.views, "group");
  const group = offer("group", groups, wanted.group, having?.group);
  const ofGroup = data.views.filter((view) => view.group === group);
  const conditions = values(ofGroup, "condition");
  const condition = offer("condition", conditions, wanted.condition, data.start);
  for (const bar of document.querySelectorAll(".map-menus")) {
    const [first, second] = bar.querySelectorAll("select");
    offer(first.id, groups, group);
    offer(second.id, conditions, condition);
    first.parentNode.hidden = groups.length < 2;
    bar.hidden = groups.length + conditions.length < 3;
  }
  const views = viewsOf(group, condition);
  const asked = kindOf(wanted.show) ? wanted.show : "all";
  const tally = (view) => (asked === "all" ? "" : ` (${tallied(filterOf(asked, view))})`);
  const single = views.filter((view) => view.language !== POOLED);
  const most = single.reduce((best, view) => (count(view, asked) > count(best, asked) ? view : best));
  const language = offer("language", views.map((view) => [view.language, nameOf(view.language) + tally(view)]), wanted.language, most.language);
  const view = views.find((candidate) => candidate.language === language);
  const headings = { change: "The change", after: condition, before: `${view.baseline}, the baseline`, both: "Both" };
  const filters = distinct([...[...KINDS.keys()].filter((kind) => applies(kind, view)), asked]).map((kind) => [kind, filterOf(kind, view)]);
  const show = offer("show", filters.map(([kind, one]) => [kind, `${whose(one, view)} (${tallied(one)})`, headings[one.about]]), asked);
  const pairs = pairsOf(view, show);
  const byProblem = new Map(pairs.map(({ key }) => [key, []]));
  for (const pair of pairs) byProblem.get(pair.key).push(pair);
  const problems = [...byProblem].sort(([a], [b]) => collator.compare(a, b));
  const labels = problems.map(([id, samples]) => [id, `${id}: ${samples.length > 1 ? `${samples.length} samples` : change(samples[0])}`]);
  const problem = offer("problem", labels, wanted.problem);
  const samples = (byProblem.get(problem) ?? []).sort((a, b) => a.sample - b.sample);
  const sample = offer("sample", samples.map((pair) => [pair.sample, `${pair.sample}: ${change(pair)}`]), wanted.sample);
  byId("group").parentNode.hidden = groups.length < 2;
  byId("sample").parentNode.hidden = count(view, "all") === view.problems;
  byId("previous").ariaDisabled = byId("problem").selectedIndex < 1;
  byId("next").ariaDisabled = byId("problem").selectedIndex >= problems.length - 1;
  const chosen = { group, condition, language, show, problem, sample };
  return { chosen, view, held: pairs.length, pair: samples.find((one) => one.sample === sample) };
}

// Why the page cannot show the `menu`'s choice that a link wants.
function lack(menu, wanted, view) {
  const noun = { group: byId("group").labels[0].textContent.toLowerCase(), show: "filter" }[menu] ?? menu;
  const named = `The link names the ${noun} “${wanted[menu]}”`;
  if (menu === "problem" && pairsOf(view, "all").some(({ key }) => key === wanted.problem)) return `${named}, which is not among those shown.`;
  const where = { language: ` for ${view.condition}`, problem: ` in ${nameOf(view.language)}` }[menu] ?? "";
  const [held, all] = [pairsOf(view, "all").length, count(view, "all")];
  const partly = menu === "problem" && held < all ? ` It holds ${grouped(held)} of the ${grouped(all)} pairs there.` : "";
  return `${named}, which this page does not have${where}.${partly}`;
}

// Draw what the menus say. With `missing`, the menu whose choice the page lacks, a message stands in for the responses.
function drawChosen({ chosen, view, held, pair }, missing, wanted) {
  const mapped = !["group", "condition"].includes(missing);
  for (const notice of document.querySelectorAll(".missing")) {
    notice.hidden = !missing || (mapped && !notice.closest("#responses"));
    const link = Object.assign(element("a", "", "Show the nearest view"), { href: `#${notice.closest("section, #explorer").id}?${new URLSearchParams(chosen)}` });
    notice.replaceChildren(...(missing ? [lack(missing, wanted, view), " ", link] : []));
  }
  drawMaps(byId("maps"), "answered", view, chosen);
  byId("maps").hidden = !mapped;
  if (byId("thought")) byId("thinking-maps").hidden = !(drawMaps(byId("thought"), "thought", view, chosen) && mapped);
  byId("counts").textContent = missing ? "" : counts(view, filterOf(chosen.show, view), held);
  byId("examples").hidden = pairsOf(view, "all").length === count(view, "all");
  drawPair(missing ? null : pair, view);
}

// Draw what a link asks for. Returns whether the page has it.
function drawAsked(wanted) {
  const set = setMenus(wanted);
  const met = (menu) => wanted[menu] === set.chosen[menu] || (menu === "language" && wanted[menu] === POOLED); // there may be only one
  const missing = MENUS.find((menu) => wanted[menu] && !met(menu));
  drawChosen(set, missing, wanted);
  return !missing;
}

// `changed` is told the section in which the reader chose, and the choices.
function startMenus(changed) {
  function choose(event, choice) {
    const set = setMenus({ ...Object.fromEntries(MENUS.map((id) => [id, byId(id).value])), ...choice });
    drawChosen(set);
    changed(event.target.closest("section, #thinking-maps").id, set.chosen);
    if (event.target.closest("#controls") && byId("responses").getBoundingClientRect().top < 0) byId("responses").scrollIntoView();
  }
  byId("explorer").addEventListener("change", (event) => {
    if (event.target.matches("select")) choose(event, { [event.target.id.split("-").pop()]: event.target.value });
  });
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", (event) => {
      const option = byId("problem").options[byId("problem").selectedIndex + step];
      if (option) choose(event, { problem: option.value });
    });
  }
  byId("controls").hidden = false;
}
