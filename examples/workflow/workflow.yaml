# Reads a digit with examples/digits, and spells it out.
models:
  digits:
    url: digits.mar

dag:
  digits: [spell]
