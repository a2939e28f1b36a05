"""The paradigm format: reading a paradigm, going through its schedule and checking it.

A paradigm goes through three stages:

1. `load` reads the file into a `model.ParadigmFile`, which holds a tree of steps. `names` then
   works out its columns, and has the other checks refuse what cannot be right.
2. `schedule` goes through the steps, and hands out one `trial.Trial` or `trial.Pause` at a time.
3. `rehearsal` and `check` do the same with made-up results, to find mistakes before a session.

These words are used throughout. docs/glossary.md and docs/architecture.md have the others.

  setting      something that a trial can be given, such as `rotation` (settings.py)
  kind         the type of a setting: a length, a colour, a list of shapes (kinds.py)
  value        what is written for a setting: a constant, generator or expression (values.py)
  trial type   a named set of settings, under `trial_types`, that a step takes with `type`
  group        a step that holds other steps
  layer        one set of settings: the defaults, those of a trial type, or those of a step
  scope        the names that an expression can read at one point of the schedule (scope.py)
  node         an item of the YAML file (rig.files.nodes), or of an expression's syntax tree
  key          the path of a value or step in the file, which tells its random draws from others
  variant      a paradigm that `extends` another, which is its base
  side         one of the two hands: 'left' or 'right'
"""
