"""The launcher: all that a person needs to run sessions, without a terminal.

`app` starts it, and `window` is its main window. From there, `tools` opens three editors, which
build on `editor`: `rig_editor`, `study_editor`, and `designer` for paradigms. The launcher runs no
session itself, but starts the `reachrig` command for it (`choices`, `jobs`).

The windows are built with the library Qt, and these of its words are used throughout:

- A widget is anything in a window, such as a button. A layout arranges widgets: see `row` and
  `column` in `rig.console.look`.
- A signal (`pyqtSignal`) is how a widget announces something. `signal.emit(...)` calls every
  function that was given to `signal.connect`.
- Qt itself calls the methods with names like `closeEvent` and `paintEvent`.
- An '&' in a label, as in '&Start', makes Alt and the next letter its shortcut.
"""
