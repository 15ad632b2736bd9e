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
