"""The page for labelling in a browser: a local server, and the files that it serves.

The rules of labelling are in `lsgc_cli.worksheet`. This package only shows them and passes on what
a person does.

- `server` has the routes, validates their requests, and checks the token.
- `backend` opens the table, loads it, and opens it again when the kind of a column changes.
- `views` answers the page's requests from a running session.
- `result` gathers the data of the Result view.
- `cards` turns a row into the data and the pictures that the page shows.
- `static` holds the page itself, as JavaScript modules with no build step. Start with `app.js`.
"""
