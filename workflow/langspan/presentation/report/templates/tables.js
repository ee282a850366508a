// Sorting, filtering, and tables that scroll sideways. Text enters the page only as text, never as markup.

const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const grouped = (count) => count.toLocaleString("en");
const collator = new Intl.Collator("en", { numeric: true });
const SORTED_FROM = 4; // rows
const FILTERED_FROM = 10;
const NOTE = document.querySelector("header .note")?.textContent ?? ""; // the study's, which goes on all that is saved
const PINNED_SHARE = 0.58; // of a table's width

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const unencoded = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const fileName = (...parts) => parts.join(" ").replace(/[^\p{L}\p{M}\p{N}_.]+/gu, " ").trim().replaceAll(" ", "-").slice(0, 120);

// An interval sorts by its lower end, a bound such as "<0.0005" just under its value, and a dash last.
function numberIn(text) {
  const number = parseFloat(text.replace(/^[<≤>]/, "").replace("−", "-").replaceAll(",", ""));
  return text.startsWith("<") ? number - 1e-9 : number;
}

// `sort` is a column's number, from 1, and negative for descending order. Without one, the rows go back to their first order.
function sortRows({ table, rows }, sort) {
  const headers = [...table.tHead.lastElementChild.cells];
  const header = headers[Math.abs(sort) - 1];
  const sign = Math.sign(sort);
  for (const other of headers) other.ariaSort = other !== header ? null : sign > 0 ? "ascending" : "descending";
  const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  const order = header?.classList.contains("t") ? (a, b) => sign * collator.compare(a, b) : (a, b) => byNumber(numberIn(a), numberIn(b));
  const text = (row) => row.cells[header.cellIndex].textContent;
  table.tBodies[0].replaceChildren(...(header ? [...rows].sort((a, b) => order(text(a), text(b))) : rows));
}

// Keep the rows that have every word. Words that are some entry match only that: d1 is not d1.5, nor "seed 1" any 1.
// An entry is a cell, a part of one between commas, or a cell after its header.
// A language is found by its name too, and a minus sign by a hyphen.
function filterRows({ box, table, rows }, query) {
  const input = box.querySelector("input");
  if (!input) return;
  input.value = query;
  const plain = (text) => text.trim().toLowerCase().replaceAll("−", "-").replace(/,?\s+/g, " ");
  const headers = [...table.tHead.lastElementChild.cells].map((cell) => cell.textContent);
  const texts = rows.map((row) => [...row.cells].flatMap((cell) => [cell.textContent, cell.title].map(plain)));
  const named = ({ textContent: text, cellIndex }) => [...text.split(", "), `${headers[cellIndex]} ${text}`].map(plain);
  const entries = rows.map((row, index) => new Set([...texts[index], ...[...row.cells].flatMap(named)]));
  const isEntry = (phrase) => entries.some((own) => own.has(phrase));
  const words = plain(query).split(" ").filter(Boolean);
  const tests = [];
  while (words.length) {
    let length = words.length;
    while (length > 1 && !isEntry(words.slice(0, length).join(" "))) length -= 1;
    const phrase = words.splice(0, length).join(" ");
    tests.push(isEntry(phrase) ? (index) => entries[index].has(phrase) : (index) => texts[index].some((text) => text.includes(phrase)));
  }
  rows.forEach((row, index) => (row.hidden = !tests.every((test) => test(index))));
  const shown = rows.filter((row) => !row.hidden).length;
  box.querySelector("output").value = `${shown < rows.length ? `${grouped(shown)} of ` : ""}${grouped(rows.length)} rows`;
}

// Each table, with the name under which the address has its filter and its order.
const TABLES = [...document.querySelectorAll(".table")].map((box) => {
  const table = box.querySelector("table");
  const holder = box.closest("[id]");
  const place = [...holder.querySelectorAll(".table")].indexOf(box);
  return { box, table, rows: [...table.tBodies[0].rows], anchor: holder.id, name: holder.id + (place ? `.${place}` : ""), query: "", sort: "" };
});

// The rows in sight as CSV, with the study's note. Text that a spreadsheet would run starts with an apostrophe.
function seenCsv({ table }, seen) {
  const groups = [...(table.tHead.querySelector(".groups")?.cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell.textContent));
  const headers = [...table.tHead.lastElementChild.cells].map((cell, place) => [groups[place], cell.textContent].filter(Boolean).join(": "));
  const lines = [[...headers, "note"], ...seen.map((row) => [...[...row.cells].map((cell) => cell.textContent), NOTE])];
  const inert = (text) => (/^[+−-]?[\d,.]+$/.test(text) ? text.replace("−", "-") : /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(text) ? `'${text}` : text);
  return lines.map((line) => line.slice(0, NOTE ? undefined : -1).map((text) => `"${inert(text).replaceAll('"', '""')}"`).join(",") + "\n").join("");
}

// The table's LaTeX, which has a line for each row in one float or more (see markup.py), with only the rows in sight.
function seenLatex({ rows }, seen, whole) {
  const BODY = /(?<=^\\midrule\n).*?(?=^\\bottomrule$)/ms;
  const floats = whole.split(/(?<=^\\end\{table\*?\}\n)/m);
  const bodies = floats.map((float) => BODY.exec(float)[0].split(/(?<=\n)/));
  const [all, places] = [bodies.flat(), new Map(rows.map((row, place) => [row, place]))];
  const lines = seen.map((row) => all[places.get(row)]);
  const refilled = (float, place) => (lines.length || !place ? float.replace(BODY, () => lines.splice(0, bodies[place].length).join("")) : "");
  return floats.map(refilled).join("");
}

// The buttons of a filtered table save what is seen, under a name that has the filter.
function saveSeen(one) {
  if (one.name !== one.anchor) return;
  one.buttons ??= byId(one.anchor).querySelectorAll(`a[download^="${CSS.escape(one.anchor.replace("table-", ""))}."]`);
  for (const button of one.buttons) {
    const { href, download } = (button.whole ??= { href: button.href, download: button.download });
    const [, stem, suffix] = /^(.*)\.(\w+)$/.exec(download);
    const seen = [...one.table.tBodies[0].rows].filter((row) => !row.hidden);
    Object.assign(button, button.whole);
    if (seen.length < one.rows.length) {
      const whole = () => new TextDecoder().decode(unencoded(href.split(",")[1]));
      const text = suffix === "csv" ? seenCsv(one, seen) : seenLatex(one, seen, whole());
      Object.assign(button, { href: `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`, download: `${fileName(stem, one.query)}.${suffix}` });
    }
    button.title = `Save ${button.download}`;
  }
}

function arrangeTables(state, those = TABLES) {
  for (const one of those) {
    const [query, sort] = ["rows", "sort"].map((part) => state[`${part}.${one.name}`] ?? "");
    if (query === one.query && sort === one.sort) continue;
    if (query !== one.query) filterRows(one, query);
    if (sort !== one.sort) sortRows(one, Number(sort));
    Object.assign(one, { query, sort });
    saveSeen(one);
  }
}

// `changed` is told the anchor of the table that the reader arranged, and how.
function startTables(changed) {
  for (const one of TABLES) {
    function arrange(query, sort) {
      const state = { [`rows.${one.name}`]: query, [`sort.${one.name}`]: sort };
      arrangeTables(state, [one]);
      changed(one.anchor, state);
    }
    if (one.rows.length >= SORTED_FROM) {
      for (const header of one.table.tHead.lastElementChild.cells) {
        header.replaceChildren(element("button", "", header.textContent));
        header.title = "Sort by this column";
        header.addEventListener("click", () => arrange(one.query, `${header.ariaSort === "ascending" ? "-" : ""}${header.cellIndex + 1}`));
      }
    }
    if (one.rows.length >= FILTERED_FROM) {
      const input = Object.assign(element("input"), { type: "search", placeholder: "Filter rows", autocomplete: "off" });
      input.ariaLabel = "Filter rows";
      input.addEventListener("input", () => arrange(input.value, one.sort));
      one.box.prepend(element("div", "filter", input, element("output", "small", `${grouped(one.rows.length)} rows`)));
    }
  }
}

// The columns that name a row stay in sight while its numbers scroll. The widest are squeezed to leave those some room.
function pinKeys(box) {
  const table = box.firstElementChild;
  const keys = [...table.querySelectorAll("th[data-key]")];
  table.classList.remove("squeezed");
  for (const key of keys) key.style.minWidth = "";
  const widths = keys.map((key) => key.offsetWidth);
  let widest = Math.max(0, ...widths);
  while (widths.reduce((sum, width) => sum + Math.min(width, widest), 0) > PINNED_SHARE * box.clientWidth) widest -= 1;
  for (const row of [table.tHead.lastElementChild, ...table.tBodies[0].rows]) {
    keys.forEach((key, place) => {
      row.cells[key.cellIndex].classList.add("pinned");
      row.cells[key.cellIndex].style.left = `var(--pin${place})`;
    });
  }
  if (widths.some((width) => width > widest)) {
    table.classList.add("squeezed");
    keys.forEach((key, place) => (key.style.minWidth = `${Math.min(widths[place], widest)}px`));
  }
  let left = 0;
  keys.map((key) => key.getBoundingClientRect().width).forEach((width, place) => {
    table.style.setProperty(`--pin${place}`, `${left}px`);
    left += width;
  });
  box.style.scrollPaddingLeft = `${left}px`;
}

const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const overflowing = () => target.scrollWidth > target.clientWidth + 1;
    if (target.dataset.width === `${target.clientWidth}`) continue; // only its height changed
    target.dataset.width = target.clientWidth;
    requestAnimationFrame(() => {
      if (overflowing() || target.querySelector(".squeezed")) pinKeys(target);
      target.style.scrollPaddingTop = `${target.querySelector("thead").offsetHeight + 4}px`; // the focus stays below the header
      target.previousSibling.hidden = !overflowing();
    });
  }
});

function signOverflow(box) {
  box.before(Object.assign(element("div", "sideways", "Scroll sideways for more →"), { hidden: true }));
  overflows.observe(box);
}

document.querySelectorAll(".scroll").forEach(signOverflow);
