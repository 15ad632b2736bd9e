// A book on a server knows its own address, so pip can take the wheel straight from there.
addEventListener("DOMContentLoaded", () => {
  const wheel = document.querySelector("a.wheel");
  if (!wheel?.protocol.startsWith("http")) return;
  const name = wheel.href.split("/").pop();
  for (const code of document.querySelectorAll("article pre")) {
    if (!code.textContent.includes(name)) continue;
    code.textContent = code.textContent
      .replace(`./${name}[book]`, `shallowlib[book] @ ${wheel.href}`)
      .replace(`./${name}`, wheel.href);
  }
});

// On a phone, a table of sentences becomes a list, in which each cell needs its column's name.
addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("article table.table")) {
    const names = [...table.querySelectorAll("thead th")].map((head) => head.textContent);
    const cells = [...table.querySelectorAll("td")];
    if (names.length < 2 || !cells.some((cell) => cell.textContent.length > 60)) continue;
    table.classList.add("sentences");
    if (names.length > 2) for (const cell of cells) cell.firstElementChild?.setAttribute("data-column", names[cell.cellIndex]);
  }
});
