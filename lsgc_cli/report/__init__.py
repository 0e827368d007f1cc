"""Tables, plots and the HTML report, from result files."""
