# Snakemake picks this up by itself, under any other profile.
# Expensive outputs are named by their content, so a new environment must not throw them away.
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
