"""Finding people's names and street addresses. `training` builds the data that this needs."""
