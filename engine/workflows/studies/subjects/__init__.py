"""Who a study is run on, from a table or from a stored cohort."""
