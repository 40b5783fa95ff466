// Searching every thought of a run.
"use strict";

const search = {
  shown: 100,
  latest: 0,

  pattern: (query) => new RegExp(`(${query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i"),

  /** The text as nodes, with each match marked. */
  marked(text, query) {
    if (!query) return [text];
    return text.split(this.pattern(query)).map((part, i) => (i % 2 ? element("mark", {}, part) : part));
  },

  hit({ seed, condition, t, text, round }, query, go) {
    const start = Math.max(0, text.search(this.pattern(query)) - 30);
    const where = element("b", {}, `${condition}, seed ${seed}, ${round} ${t}`);
    const excerpt = this.marked(start ? `…${text.slice(start)}` : text, query);
    const button = element("button", { type: "button" }, where, " ", ...excerpt);
    button.addEventListener("click", () => go({ seed, condition, t }));
    return element("li", {}, button);
  },

  /** Goes seed by seed, so the page stays live, and gives way to any later search. */
  async run(query, index, mindsOf, go) {
    const turn = ++this.latest;
    $("#found").hidden = !query;
    if (!query) return;
    $("#count").textContent = "Searching…";
    const pattern = this.pattern(query);
    const hits = [];
    const counts = index.conditions.map(() => 0);
    for (const seed of index.seeds) {
      const minds = await mindsOf(seed);
      if (turn !== this.latest) return;
      minds.forEach((mind, row) =>
        mind.text.forEach((text, t) => {
          if (!pattern.test(text)) return;
          counts[row] += 1;
          const condition = index.conditions[row].name;
          if (hits.length < this.shown) hits.push({ seed, condition, t, text, round: index.round });
        }),
      );
    }
    const total = counts.reduce((a, b) => a + b);
    const byCondition = counts.map((count, row) => `${index.conditions[row].name} ${count}`).join(", ");
    const cut = total > hits.length ? ` The first ${hits.length} are listed.` : "";
    $("#count").textContent = total ? `${total} found: ${byCondition}.${cut}` : `No ${index.round} holds that.`;
    $("#hits").replaceChildren(...hits.map((hit) => this.hit(hit, query, go)));
  },
};
