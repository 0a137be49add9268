// A page that answered a POST reloads by GET, so that a reload makes no second token or invitation.
// This is no module, so it has run before any of the page is shown.
history.replaceState(null, "");
