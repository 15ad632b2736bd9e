format: jb-book
root: notebooks/2_1_lenet3
parts:
  - caption: The manual
    chapters:
      - file: book/contributing
