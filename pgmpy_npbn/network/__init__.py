"""What lies beneath `CopulaBayesianNetwork`. Import the public names from `pgmpy_npbn`."""
