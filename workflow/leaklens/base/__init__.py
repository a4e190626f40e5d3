"""What every other package needs: errors, atomic files, versioned tables, progress and intervals."""
