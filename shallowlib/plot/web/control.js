// A range input has moved (it is `this`): show its value, and say it to a screen reader.
const value = JSON.parse(this.dataset.values)[this.value];
this.nextElementSibling.textContent = value;
this.setAttribute("aria-valuetext", value);
