"""Forecasts of the cost and error of each scheme on a device, and the selection of one."""
