// The filters live in the address, so that a view can be linked to.
const form = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];

function filter() {
  const { text, action, rule, outcome } = Object.fromEntries(new FormData(form));
  let shown = 0;
  for (const finding of findings) {
    const matches =
      (!action || finding.dataset.action === action) &&
      (!rule || finding.dataset.rule === rule) &&
      (!outcome || finding.dataset.outcome.split(" ").includes(outcome)) &&
      finding.textContent.toLowerCase().includes(text.toLowerCase());
    finding.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${findings.length}`;
}

function remember() {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  filter();
}

function recall() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const field of form.querySelectorAll("[name]")) field.value = chosen.get(field.name) ?? "";
  filter();
}

if (form) {
  form.addEventListener("input", remember);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", recall);
  for (const bar of document.querySelectorAll(".bar")) {
    bar.addEventListener("click", () => {
      form.elements.rule.value = bar.dataset.rule;
      remember();
      document.getElementById("findings").scrollIntoView();
    });
  }
  recall();
}
