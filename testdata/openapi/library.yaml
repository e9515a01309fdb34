openapi: 3.0.3
info:
  title: Town library
  version: "2026-01-31"
servers:
  - url: https://library.example/api/v1
security:
  - key: []
paths:
  /books:
    get:
      operationId: listBooks
      tags: [books]
      summary: List books
      description: |
        Newest first.
        A page has 50 books.
      parameters:
        - name: since
          in: query
          schema: {type: string, format: date, example: "2026-01-31"}
        - name: shelf
          in: query
          schema: {type: string, enum: ["007", top]}
      responses:
        "200": {description: The books}
    post:
      operationId: addBook
      tags: [books]
      summary: Add a book
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Book"}
      responses:
        "200": {description: The book}
  /books/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    patch:
      operationId: changeBook
      tags: [books]
      summary: Change a book
      requestBody:
        content:
          application/merge-patch+json:
            schema:
              properties:
                due: {type: string, format: date, nullable: true}
      responses:
        "204": {description: Changed}
    head:
      responses:
        "200": {description: It exists}
  /books/{id}/cover:
    parameters:
      - $ref: "#/components/parameters/id"
    put:
      tags: [covers]
      deprecated: true
      summary: Upload a cover
      requestBody:
        content:
          multipart/form-data:
            schema:
              required: [picture]
              properties:
                picture: {type: string, format: binary}
                sizes: {type: array, items: {type: integer}}
            encoding:
              picture: {contentType: image/png}
              sizes: {explode: false}
      responses:
        "204": {description: Stored}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Library-Key}
    member:
      type: oauth2
      flows:
        authorizationCode:
          authorizationUrl: /oauth/authorize
          tokenUrl: /oauth/token
          scopes: {loans: Borrow books}
  parameters:
    id:
      name: id
      in: path
      required: true
      schema: {type: integer}
  schemas:
    Book:
      type: object
      required: [id, title]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string, description: As on the cover}
        sequel: {$ref: "#/components/schemas/Book"}
