// The drift map and the browser of responses. Text enters the page only as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const names = new Map(data.languages);
const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const nameOf = (code) => names.get(code) ?? code ?? "unidentified";

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Fill a menu with [value, label] options and return its value. It keeps the reader's choice if it can.
function offer(id, options, preferred) {
  const menu = byId(id);
  const kept = [menu.value, preferred].find((wanted) => options.some(([value]) => value === wanted));
  menu.replaceChildren(...options.map(([value, label]) => new Option(label ?? value, value)));
  if (kept !== undefined) menu.value = kept;
  return menu.value;
}

function shareCell(share, faithful) {
  if (!share) return element("td", "");
  const percent = 100 * share;
  const cell = element("td", "", percent < 1 ? "<1" : percent > 99 && share < 1 ? ">99" : percent.toFixed(0));
  const opacity = 0.12 + 0.88 * share;
  cell.style.background = faithful ? `rgb(11 98 164 / ${opacity})` : `rgb(178 62 0 / ${opacity})`;
  if (share > 0.65) cell.style.color = "white";
  cell.title = `${percent.toFixed(1)}%`;
  return cell;
}

function driftMap(group, condition) {
  const rows = data.drift.filter((row) => row[0] === group && row[1] === condition);
  const answered = [...names.keys(), "unidentified"];
  const headers = answered.map((code) => element("th", "", code === "unidentified" ? "?" : code));
  const lines = distinct(rows.map((row) => row[2])).map((asked) => {
    const shares = new Map(rows.filter((row) => row[2] === asked).map((row) => [row[3], row[4]]));
    const cells = answered.map((code) => shareCell(shares.get(code), code === asked));
    return element("tr", "", element("th", "t", nameOf(asked)), ...cells);
  });
  const head = element("thead", "", element("tr", "", element("th", ""), ...headers));
  const table = element("table", "map", head, element("tbody", "", ...lines));
  return element("div", "", element("h3", "", condition), element("div", "scroll", table));
}

function passage(index, className, language) {
  const [start, leftOut, end] = data.texts[index];
  const node = element("div", `text ${className}`, start);
  if (leftOut) node.append(element("span", "gap", `${leftOut.toLocaleString("en")} characters left out`), end);
  if (!start) node.append(element("span", "gap", "empty"));
  node.dir = "auto";
  if (names.has(language)) node.lang = language; // Chinese and Japanese draw the same character differently
  return node;
}

function side(title, [text, answer, correct, language, faithful, joint, truncated], asked) {
  const mark = (good, label) => element("span", good ? "good" : "bad", `${good ? "✓" : "✗"} ${label}`);
  const scores = element(
    "div",
    "scores",
    mark(correct, answer === null ? "no answer" : `answer ${answer}`),
    mark(faithful, nameOf(language)),
    mark(joint, "joint"),
  );
  if (truncated) scores.append(element("span", "inconclusive", "truncated"));
  return element("div", "", element("h3", "", title), scores, passage(text, "response", language ?? asked));
}

function change([, , , before, after]) {
  const correctness = before[2] === after[2] ? [] : [after[2] ? "now correct" : "now wrong"];
  const fidelity = before[4] === after[4] ? [] : [after[4] ? "back in the language" : "left the language"];
  return [...correctness, ...fidelity].join(", ") || "same scores";
}

function show() {
  const choices = (views, key) => distinct(views.map((view) => view[key])).map((value) => [value]);
  const group = offer("group", choices(data.views, "group"));
  const ofGroup = data.views.filter((view) => view.group === group);
  const condition = offer("condition", choices(ofGroup, "condition"), data.start);
  const views = ofGroup.filter((view) => view.condition === condition);
  const language = offer("language", views.map((view) => [view.language, nameOf(view.language)]));
  const view = views.find((candidate) => candidate.language === language);
  const problem = offer("problem", view.pairs.map((pair) => [pair[0], `${pair[0]}: ${change(pair)}`]));

  byId("maps").replaceChildren(driftMap(group, view.baseline), driftMap(group, condition));
  byId("counts").textContent =
    `Problems: ${view.problems}, of which this file holds ${view.pairs.length}. Over all of them, now correct: ` +
    `${view.gained}; now wrong: ${view.lost}; left the language: ${view.left}; back in it: ${view.returned}.`;
  byId("pair").replaceChildren();
  const pair = view.pairs.find(([id]) => id === problem);
  if (!pair) return;
  const [id, gold, question, before, after] = pair;
  byId("pair").append(
    element("h3", "", `Problem ${id}, gold answer ${gold}`),
    passage(question, "question", language),
    element("div", "sides", side(view.baseline, before, language), side(condition, after, language)),
  );
}

byId(data.views.length ? "explorer" : "no-responses").hidden = false;
if (data.views.length) {
  byId("explorer").addEventListener("change", show);
  show();
}
