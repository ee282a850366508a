"""Reading a report in the browser, as its tests do."""

from pathlib import Path

HTML = '</script><script>window.ran = 1</script><img id="injected" src=x onerror="window.ran = 1"><!-- &amp;'


def rows(page, anchor):
    """The texts of the rows that a table now shows."""
    return page.locator(f"#{anchor} tbody").first.evaluate(
        """body => [...body.rows].filter(row => !row.hidden)
            .map(row => [...row.cells].map(cell => cell.textContent))"""
    )


def in_sight(locator):
    """Whether the element's middle is in the window, with nothing over it."""
    return locator.first.evaluate(
        """node => {
            const box = node.getClientRects()[0];
            const top = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return !!top && node.contains(top);
        }"""
    )


def pair(page):
    """The two responses that the menus choose, once they are unpacked."""
    page.wait_for_selector("#pair[aria-busy=false]", state="attached")
    return page.locator("#pair")


def offered(page, menu):
    """A menu's values, with their labels."""
    return dict(page.locator(f"#{menu} option").evaluate_all("all => all.map(one => [one.value, one.text])"))


def view(page):
    """What the menus say, and all that they choose."""
    pair(page)
    menus = page.locator("#controls select").evaluate_all("menus => menus.map(menu => menu.value)")
    return menus, *(page.text_content(part) for part in ("#maps", "#counts", "#pair"))


def saved(page, anchor, label):
    """The name and bytes of the file that a button saves."""
    with page.expect_download() as download:
        page.locator(f"#{anchor} .buttons > *", has_text=label).first.click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def sticking_out(page):
    """The boxes whose content is wider than they are, with everything unfolded."""
    return page.evaluate(
        """() => {
            const folded = [...document.querySelectorAll("details:not([open])")];
            folded.forEach((details) => (details.open = true));
            const wide = [...document.querySelectorAll("html, .text, .claim, .finding, figcaption, pre")]
                .filter((node) => node.scrollWidth > node.clientWidth);
            folded.forEach((details) => (details.open = false));
            return wide.map((node) => node.tagName + " " + node.className);
        }"""
    )


def broken_links(page):
    """The anchors that a link within the page names and the page lacks."""
    return page.locator("a[href^='#']").evaluate_all(
        "all => all.map(a => a.hash.slice(1).split('?')[0]).filter(id => !document.getElementById(id))"
    )


def miscounted(page):
    """The counts whose link opens another number of responses, on a page that holds them all.

    Those of the tables and the verdicts are tried, and those of every condition's maps.
    """
    return page.evaluate(
        """() => {
            const links = new Map();
            function gather() {
                for (const link of document.querySelectorAll("a[data-count]")) {
                    links.set(`${link.dataset.count} ${link.hash}`, [Number(link.dataset.count), link.hash]);
                }
            }
            for (const { group, condition } of data.views) {
                drawAsked({ group, condition });
                gather();
            }
            if (!links.size) return ["no count has a link"];
            return [...links.values()].flatMap(([count, address]) => {
                const { view } = parsed(address);
                let opened = 0;
                if (drawAsked(view)) {
                    for (const { text } of document.getElementById("problem").options) {
                        opened += Number(/: (\\d+) samples$/.exec(text)?.[1] ?? 1);
                    }
                }
                return opened === count ? [] : [`${address} counts ${count} and opens ${opened}`];
            });
        }"""
    )
