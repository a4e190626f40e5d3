# Snakemake picks this up by itself, under any other profile.
# Expensive outputs are named by their content, so a new environment must not throw them away.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true

# Snakemake reads --configfile before any rule, and its own error has no line. This must not import
# leaklens, which would be the installed one and not this checkout's.
__use_yte__: true
__definitions__:
  - |
    import os, sys, yaml
    for path in sys.argv[1:]:
        if path.endswith((".yaml", ".yml")) and os.path.isfile(path):
            try:
                with open(path, "rb") as file:
                    yaml.compose(file, yaml.SafeLoader)
            except yaml.MarkedYAMLError as error:
                sys.exit(f"{path}, line {error.problem_mark.line + 1}: {error.problem}. Mend that line.")
            except yaml.YAMLError:
                pass
