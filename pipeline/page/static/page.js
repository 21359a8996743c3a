// Shortcuts only: every view works without this file.
document.documentElement.classList.add("keys");

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
  if (control.matches("[open] > summary")) control.parentElement.querySelector("textarea").focus();
});

for (const button of document.querySelectorAll("[data-all]")) {
  const boxes = [...button.form.querySelectorAll("[type=checkbox]:enabled")];
  button.hidden = false;
  button.addEventListener("click", () => {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  });
}
