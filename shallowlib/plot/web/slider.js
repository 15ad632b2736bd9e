// One of a Slider's controls has moved (the Slider is `this`): show the pieces that belong to that position.
const at = [...this.querySelectorAll(".sl-control input")].map((input) => input.value).join("-");
for (const piece of this.querySelectorAll("[data-at]")) {
  piece.hidden = !piece.dataset.at.split(" ").includes(at);
}
