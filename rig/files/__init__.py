"""Reading, editing and saving the files that users write.

`nodes` reads YAML, `models` checks it, and `editing` changes it. `tables` reads tables, with the
help of `layout` and `workbook`. `text`, `code`, `saving` and `shipped` read plain text, load a
lab's Python file, write a file safely, and find the files that come with reachrig.
"""
