# Install this folder with pip, and then run it as a case.
seed: 1
ensemble_size: 50
simulator: {use: decline, start: 2020-01-01}
parameters:
  RATE: {use: lognormal, median: 800, std: 0.4}
  DECLINE: {use: uniform, min: 0.1, max: 0.9}
observations:
  wells: {use: table, file: rates.csv} # synthetic: RATE 1000, DECLINE 0.4, and noise
updater: {use: es_mda, steps: 3}
