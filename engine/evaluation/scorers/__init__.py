"""One family of scores a file. Each ends with a `SCORER`, which `engine.evaluation.registry` lists."""
