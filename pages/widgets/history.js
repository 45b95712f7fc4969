// Streamlit adds a step to the history for every change of the address, and two for a change of page.
// Back would then stop at addresses that nobody saw. Here one action of the user makes at most one step.
if (!window.tumorboardHistory) {
  window.tumorboardHistory = true;
  let userActed = false;
  for (const type of ["pointerdown", "click", "keydown", "drop", "change"]) {
    window.addEventListener(type, () => { userActed = true; }, true);
  }
  window.addEventListener("popstate", () => { userActed = false; });
  const addStep = history.pushState.bind(history);
  history.pushState = (...step) => {
    if (userActed) addStep(...step);
    else history.replaceState(...step);
    userActed = false;
  };
}
