for (const list of document.querySelectorAll(".examples")) {
  const menus = [...list.querySelectorAll("select")];
  const search = list.querySelector("input");
  const cases = [...list.querySelectorAll(".case")];
  const has = (example, menu) =>
    [...example.querySelectorAll(`span[data-facet="${menu.dataset.facet}"]`)].some((each) => each.textContent === menu.value);
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const example of cases) {
      const text = example.textContent.toLowerCase();
      example.hidden = !words.every((word) => text.includes(word)) || menus.some((menu) => menu.value && !has(example, menu));
    }
    list.querySelector("output").value = `${cases.filter((example) => !example.hidden).length} shown`;
  };
  list.oninput = update;
  update();
  // A name in a table leads here, and picks itself. One that has no example says so by finding none.
  for (const link of document.querySelectorAll(`a.lead[href="#${list.closest("section").id}"]`)) {
    link.onclick = () => {
      const name = link.textContent;
      const menu = menus.find((each) => [...each.options].some((option) => option.value === name));
      menus.forEach((each) => (each.value = each === menu ? name : ""));
      search.value = menu ? "" : name;
      update();
    };
  }
}
onbeforeprint = () => document.querySelectorAll("details:not(.case)").forEach((table) => (table.open = true));
