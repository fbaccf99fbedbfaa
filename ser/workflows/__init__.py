"""What users do with Earmark. The only code that joins the library and the database."""
