def back(history, condition):
    return -history.offer.sel(condition=condition).isel(reflection=-1)
