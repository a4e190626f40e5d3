# Snakemake picks this up by itself, under any other profile.
__use_yte__: true
__definitions__:
  - |
    import importlib.util, sys
    if importlib.util.find_spec("leaklens"):
        from leaklens.config.yaml_file import check_config_files
        check_config_files(sys.argv[1:])
# Expensive outputs are named by their content, so a new environment must not throw them away.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
